{{- if .Values.rbac.create }}
{{- $name := include "loadline.qualifiedName" . }}
{{- $watchRules := include "loadline.watchRules" . }}
{{- $clusterRules := include "loadline.clusterRules" . }}
{{- include "loadline.grant" (dict "root" . "name" (include "loadline.fullname" .) "namespace" .Release.Namespace "rules" (include "loadline.homeRules" .)) }}

{{- if eq .Values.rbac.scope "cluster" }}
  {{- include "loadline.grant" (dict "root" . "name" $name "rules" (printf "%s\n%s" $watchRules $clusterRules)) }}
{{- else }}
  {{- range include "loadline.namespacesWithRoles" . | splitList "," | compact }}
    {{- include "loadline.grant" (dict "root" $ "name" $name "namespace" . "rules" $watchRules) }}
  {{- end }}
{{- end }}
{{- if eq .Values.rbac.scope "mixed" }}
  {{- include "loadline.grant" (dict "root" . "name" $name "rules" $clusterRules) }}
{{- end }}
{{- end }}
