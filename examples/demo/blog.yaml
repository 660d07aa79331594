# Another team, in another namespace, on the shop's balancer.
---
apiVersion: v1
kind: Namespace
metadata:
  name: blog
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: blog
  namespace: blog
  annotations:
    loadline.io/group: web
spec:
  ingressClassName: loadline
  rules:
    - host: blog.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: posts
                port:
                  number: 80
---
apiVersion: v1
kind: Service
metadata:
  name: posts
  namespace: blog
spec:
  selector:
    app: posts
  ports:
    - port: 80
      targetPort: 8080
