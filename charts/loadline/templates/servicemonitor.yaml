{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "loadline.fullname" . }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "loadline.labels" . | nindent 4 }}
spec:
  selector: {{- include "loadline.selectorLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.ports.metrics }}, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "loadline.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "loadline.labelsWith" (list . .Values.serviceMonitor.additionalLabels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "loadline.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ . }}
      {{- end }}
      # Otherwise Prometheus renames our label "service" to exported_service.
      honorLabels: true
{{- end }}
