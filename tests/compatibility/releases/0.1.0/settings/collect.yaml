source: prod-eu
token-file: collector.token
http: 127.0.0.1:0
pool-label: topology.kubernetes.io/zone
plaintext: true
file:
  - ../files/recording.jsonl.gz
