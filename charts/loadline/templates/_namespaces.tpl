{{/* Turns nothing, "a, b" or a list into "a,b". */}}
{{- define "loadline.commaList" -}}
{{ regexSplit "[,\\s]+" (. | default list | join ",") -1 | compact | uniq | join "," }}
{{- end }}

{{- define "loadline.watched" -}}
{{ include "loadline.commaList" .Values.watchNamespace | default (include "loadline.commaList" (.Values.kubernetes | default dict).watchNamespace) }}
{{- end }}

{{- define "loadline.deprovisioned" -}}
{{ include "loadline.commaList" .Values.deprovisionNamespaces }}
{{- end }}

{{/* A namespace that is being deprovisioned needs a Role too, for its finalizers to come off. */}}
{{- define "loadline.namespacesWithRoles" -}}
{{- $names := list (include "loadline.watched" .) (include "loadline.deprovisioned" .) | join "," | splitList "," }}
{{- range include "loadline.commaList" .Values.rbac.skipNamespaces | splitList "," }}
{{- $names = without $names . }}
{{- end }}
{{- include "loadline.commaList" (without $names "*") }}
{{- end }}
