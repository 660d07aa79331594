# A balancer of its own, which sends plain HTTP to HTTPS.
---
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: payments
  namespace: payments
  annotations:
    loadline.io/mode: dedicated
    loadline.io/https-redirect: "true"
spec:
  ingressClassName: loadline
  tls:
    - hosts:
        - pay.example.com
      secretName: pay-tls
  rules:
    - host: pay.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: checkout
                port:
                  number: 80
---
apiVersion: v1
kind: Service
metadata:
  name: checkout
  namespace: payments
spec:
  selector:
    app: checkout
  ports:
    - port: 80
      targetPort: 8080
