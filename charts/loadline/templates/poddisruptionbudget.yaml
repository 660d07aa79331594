{{- $budget := .Values.podDisruptionBudget }}
{{- if and $budget.enabled (gt (int .Values.replicaCount) 1) }}
{{- $hasMin := not (kindIs "invalid" $budget.minAvailable) }}
{{- $hasMax := not (kindIs "invalid" $budget.maxUnavailable) }}
{{- if and $hasMin $hasMax }}
  {{- fail "set only one of podDisruptionBudget.minAvailable and maxUnavailable" }}
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "loadline.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "loadline.labels" . | nindent 4 }}
spec:
  {{- if $hasMin }}
  minAvailable: {{ $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ ternary $budget.maxUnavailable 1 $hasMax }}
  {{- end }}
  selector:
    matchLabels: {{- include "loadline.selectorLabels" . | nindent 6 }}
{{- end }}
