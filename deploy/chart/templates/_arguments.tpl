{{/* The container's arguments, as JSON. */}}
{{- define "dovetail.args" -}}
{{- $args := list (ternary "run" "cluster-autoscaler" .Values.nodePools.enabled) -}}
{{- if .Values.groups.enabled -}}
  {{- if ne .Values.cloud "aws" }}{{ fail "groups.enabled needs cloud=aws" }}{{ end -}}
  {{- $args = append $args (print "--namespace=" .Release.Namespace) -}}
  {{- if not .Values.nodePools.enabled }}{{ $args = append $args (print "--address=:" .Values.controller.metrics.port) }}{{ end -}}
  {{- if not (regexMatch "--(nodes|node-group-auto-discovery)[= ]" (join " " .Values.groups.args)) -}}
    {{- $cluster := required "groups.enabled needs settings.clusterName, or groups.args that name the groups" .Values.settings.clusterName -}}
    {{- $args = append $args (print "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/" $cluster) -}}
  {{- end -}}
  {{- $args = concat $args .Values.groups.args -}}
{{- else if not .Values.nodePools.enabled -}}
  {{- fail "one of nodePools.enabled and groups.enabled must be true" -}}
{{- end -}}
{{- toJson $args -}}
{{- end -}}

{{/* The last value of `flag` among the arguments, or else `default`. */}}
{{- define "dovetail.flag" -}}
{{- $given := regexFindAll (printf "--%s[= ]\\S+" .flag) (include "dovetail.args" .root | fromJsonArray | join " ") -1 -}}
{{- regexReplaceAll "^[^= ]*." (last $given | default "") "" | default .default -}}
{{- end -}}
