apiVersion: v2
name: trommel
description: Loads partners' files from a bucket into tables, and accounts for everything it could not keep
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
