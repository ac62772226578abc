feeds:
  customers:
    watch: s3://trommel/incoming
    rules: examples/rules.yaml
    out: s3://trommel/clean
    poll: 2
