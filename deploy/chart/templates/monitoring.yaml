apiVersion: v1
kind: Service
{{ include "dovetail.metadata" (dict "root" . "namespace" .Release.Namespace "annotations" .Values.service.annotations) }}
spec:
  selector: {{- include "dovetail.selector" . | nindent 4 }}
  ports:
    - name: http-metrics
      port: {{ .Values.controller.metrics.port }}
      targetPort: http-metrics
{{- with .Values.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dovetail.metadata" (dict "root" $ "namespace" $.Release.Namespace "labels" .additionalLabels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "dovetail.selector" $ | nindent 6 }}
  endpoints:
    - {{ merge dict .endpointConfig (dict "port" "http-metrics" "path" "/metrics") (pick . "relabelings" "metricRelabelings") | toJson }}
{{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "dovetail.metadata" (dict "root" . "namespace" .Release.Namespace "labels" .Values.prometheusRule.additionalLabels) }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dovetail.metadata" (dict "root" . "suffix" "-dashboard" "namespace" .Release.Namespace "labels" (dict "grafana_dashboard" "1")) }}
data:
  dovetail.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
