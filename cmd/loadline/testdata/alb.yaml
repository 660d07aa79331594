apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  annotations:
    alb.ingress.kubernetes.io/target-type: ip
    alb.ingress.kubernetes.io/inbound-cidrs: 10.0.0.0/8
    alb.ingress.kubernetes.io/actions.deny: '{"type":"fixed-response","fixedResponseConfig":{"contentType":"text/plain","statusCode":"403"}}'
    alb.ingress.kubernetes.io/conditions.beta: >
      [{"field":"http-header","httpHeaderConfig":{"httpHeaderName":"X-Beta","values":["it's on"]}},
       {"field":"http-request-method","httpRequestMethodConfig":{"values":["POST"]}},
       {"field":"query-string","queryStringConfig":{"values":[{"key":"v","value":"2"}]}}]
spec:
  ingressClassName: alb
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /admin/*, pathType: ImplementationSpecific, backend: {service: {name: deny, port: {name: use-annotation}}}}
          - {path: /beta, pathType: Exact, backend: {service: {name: beta, port: {number: 80}}}}
          - {path: /v1, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{name: http, port: 8080}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: beta}, spec: {ports: [{port: 80}]}}
