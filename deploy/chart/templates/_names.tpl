{{- define "dovetail.name" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $derived := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "dovetail.account" -}}
{{- .Values.serviceAccount.name | default (include "dovetail.name" .) -}}
{{- end -}}

{{- define "dovetail.selector" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes `root`, and optionally `suffix`, `namespace`, `labels` and `annotations`. */}}
{{- define "dovetail.metadata" -}}
{{- $root := .root -}}
{{- $own := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $labels := merge (include "dovetail.selector" $root | fromYaml) $own (.labels | default dict) $root.Values.additionalLabels -}}
{{- $annotations := merge dict (.annotations | default dict) $root.Values.additionalAnnotations -}}
{{- $name := .name | default (print (include "dovetail.name" $root) (.suffix | default "")) -}}
{{- $metadata := dict "name" $name "labels" $labels "annotations" $annotations -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
metadata: {{- toYaml $metadata | nindent 2 }}
{{- end -}}
