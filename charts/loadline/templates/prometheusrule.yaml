{{- if .Values.prometheusRule.enabled }}
{{- $job := printf "job=\"%s-metrics\",namespace=%q" (include "loadline.fullname" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "loadline.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "loadline.labelsWith" (list . .Values.prometheusRule.additionalLabels) | nindent 4 }}
spec:
  groups:
    - name: loadline
      rules: {{- .Files.Get "alerts.yaml" | replace "JOB" $job | trim | nindent 8 }}
{{- end }}
