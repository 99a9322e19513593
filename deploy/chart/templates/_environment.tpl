{{/* The controller's variables as a map, less those that `controller.env` takes from elsewhere. */}}
{{- define "dovetail.variables" -}}
{{- /* Alibaba's chart nests the settings. */ -}}
{{- $settings := mergeOverwrite (deepCopy .Values.settings) (.Values.controller.settings | default dict) -}}
{{- $variables := dict
  "CLOUD" .Values.cloud
  "LOG_LEVEL" .Values.logLevel
  "LOG_OUTPUT_PATHS" (join "," .Values.logOutputPaths)
  "LOG_ERROR_OUTPUT_PATHS" (join "," .Values.logErrorOutputPaths)
  "METRICS_PORT" (toJson .Values.controller.metrics.port | trimAll "\"")
  "HEALTH_PROBE_PORT" (toJson .Values.controller.healthProbe.port | trimAll "\"")
  "LEADER_ELECTION_NAMESPACE" .Release.Namespace
  "LEADER_ELECTION_NAME" "karpenter-leader-election" -}}
{{- range $key, $value := $settings -}}
  {{- $variable := regexReplaceAll "([a-z0-9])([A-Z])" $key "${1}_${2}" -}}
  {{- $variable = regexReplaceAll "([A-Z])([A-Z][a-z]{2})" $variable "${1}_${2}" | upper -}}
  {{- $text := "" -}}
  {{- if kindIs "map" $value -}}
    {{- $pairs := list -}}
    {{- range $name, $each := $value -}}
      {{- $name = ternary (title $name) $name (hasSuffix "FEATURE_GATES" $variable) -}}
      {{- $pairs = append $pairs (printf "%s=%s" $name (toJson $each | trimAll "\"")) -}}
    {{- end -}}
    {{- $text = join "," $pairs -}}
  {{- else if kindIs "slice" $value -}}
    {{- $text = join "," $value -}}
  {{- else if kindIs "string" $value -}}
    {{- $text = $value -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- $text = toJson $value -}}
  {{- end -}}
  {{- if $text }}{{ $_ := set $variables $variable $text }}{{ end -}}
{{- end -}}
{{- range .Values.controller.env -}}
  {{- if hasKey . "value" }}{{ $_ := set $variables .name (toString .value) }}{{ end -}}
{{- end -}}
{{- toYaml $variables -}}
{{- end -}}
