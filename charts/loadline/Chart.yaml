apiVersion: v2
name: loadline
description: Provisions load balancers from Ingresses
type: application
version: 0.1.0
appVersion: v0.1.0
keywords: [ingress, load-balancer, aws, azure]
