apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: {{ .Chart.Name }}}
spec:
  ingressClassName: loadline
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80}]
