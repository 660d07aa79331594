apiVersion: loadline.io/v1alpha1
kind: BalancerGroup
metadata:
  name: web             # the group
  namespace: loadline   # the controller's
spec:
  tenants:
    - namespaces: [shop]
      hosts: [shop.example.com, "*.shop.example.com"]
      allowWildcards: true
      allowInternetFacing: true
    - namespaceSelector:
        matchLabels: {tier: public}
      allowInternetFacing: true
  sharedHosts:
    - host: shop.example.com
      namespaces: [blog]
  maxBalancers: 3
