{{- define "dovetail.args" -}}
["run"]
{{- end -}}
