# A conflict, on purpose: shop.yaml already has /api on this host. This Ingress
# gets an error that names the winner, and its other route is still served.
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop-sale
  namespace: shop
  annotations:
    loadline.io/group: web
spec:
  ingressClassName: loadline
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /sale
            pathType: Prefix
            backend:
              service:
                name: sale
                port:
                  number: 80
          - path: /api
            pathType: Prefix
            backend:
              service:
                name: sale
                port:
                  number: 80
---
apiVersion: v1
kind: Service
metadata:
  name: sale
  namespace: shop
spec:
  selector:
    app: sale
  ports:
    - port: 80
      targetPort: 8080
