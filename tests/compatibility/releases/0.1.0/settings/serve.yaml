db: rollcall.db
listen: 127.0.0.1:0
http: 127.0.0.1:0
retention: 30d
max-sources: 10
max-waits: 500
grants: grants.yaml
insecure: false
link:
  - edge=projects/shop/locations/europe-west1/clusters/checkout
