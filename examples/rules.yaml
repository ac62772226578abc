tables:
  customers:
    columns:
      - {name: customer_id, type: int, aliases: [cust no], nullable: false}
      - {name: name, type: string, aliases: [full_name], default: Unknown}
      - {name: signup_date, type: date, aliases: [joined]}
      - {name: balance, type: decimal, precision: 12, scale: 2}
      - {name: country, type: enum, values: [DE, MY, SG, US]}
    lineage: [source_file]

rule_sets:
  nordlicht:
    table: customers
    match: {path: "nordlicht/*"}
    read: {encoding: windows-1252}
    map:
      customer_id: {from: Kunde}
      name: {from: [Vorname, Nachname], steps: [{join: " "}]}
      signup_date: {from: Seit}
      balance: {from: Saldo}
      country: {value: DE}
