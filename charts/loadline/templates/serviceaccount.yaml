{{- if .Values.serviceAccount.create }}
{{- $annotations := deepCopy (.Values.serviceAccount.annotations | default dict) }}
{{- if and (eq .Values.provider "azure") (eq .Values.azure.auth "workload-identity") }}
  {{- $_ := set $annotations "azure.workload.identity/client-id" .Values.azure.clientId }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "loadline.serviceAccountName" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "loadline.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
