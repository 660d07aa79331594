# One name with a primary in the east and a backup in the west, and one with a canary.
apiVersion: loadline.io/v1alpha1
kind: GlobalTrafficPolicy
metadata:
  name: shop
  namespace: shop
spec:
  hosts:
    - host: shop.global.example.com
      policy:
        trafficPolicy: FAILOVER
        targets:
          - destination: web.shop.east.cluster1
          - destination: web.shop.west.cluster2
            primary: false
    - host: beta.global.example.com
      policy:
        trafficPolicy: CANARY
        targets:
          - destination: web.shop.east.cluster1
          - destination: web.shop.west.cluster2
            weight: 10
---
# In a cluster, each site generates its own entry from its Ingress or Service.
apiVersion: loadline.io/v1alpha1
kind: GlobalServiceEntry
metadata:
  name: web.shop.east.cluster1
  namespace: shop
spec:
  endpoint:
    ipv4address: 192.0.2.10
---
apiVersion: loadline.io/v1alpha1
kind: GlobalServiceEntry
metadata:
  name: web.shop.west.cluster2
  namespace: shop
spec:
  endpoint:
    ipv4address: 198.51.100.10
