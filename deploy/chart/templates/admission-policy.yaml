{{- define "dovetail.policy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "dovetail.metadata" . }}
spec:
  policyName: {{ include "dovetail.name" .root }}{{ .suffix }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "dovetail.metadata" . }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [{{ quote .group }}], apiVersions: [v1], resources: [{{ .resource }}], operations: [UPDATE] }
  matchConditions:
    - name: controller
      expression: {{ printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .root.Release.Namespace (include "dovetail.account" .root) | quote }}
  validations:
    {{- range .fixed }}
    - expression: object.{{ . }} == oldObject.{{ . }}
      message: Dovetail may not change {{ replace "?" "" . }}
    {{- end }}
{{- end -}}
{{- if .Values.admissionPolicy.enabled }}
{{- $metadata := list "metadata.?annotations" "metadata.?ownerReferences" "metadata.?finalizers" }}
{{- /* The API server itself refuses a change to the rest of a pod's spec, and the removal of a toleration. */}}
{{- $pod := list "metadata.?labels" "spec.containers" "spec.?initContainers" "spec.?activeDeadlineSeconds" "spec.?terminationGracePeriodSeconds" "spec.?schedulingGates" "spec.?nodeSelector" "spec.?affinity" }}
{{ include "dovetail.policy" (dict "root" . "suffix" "-steering" "group" "" "resource" "pods" "fixed" (concat $metadata $pod)) }}
    - expression: >-
        object.spec.?tolerations.orValue([]).all(each,
          each in oldObject.spec.?tolerations.orValue([]) || each.?key.orValue('') == 'dovetail.sh/reserved')
      message: Dovetail may add no toleration but that of dovetail.sh/reserved
{{- if .Values.surge.enabled }}
{{- $deployment := list "spec.template" "spec.?strategy" "spec.?paused" "spec.?minReadySeconds" "spec.?revisionHistoryLimit" "spec.?progressDeadlineSeconds" }}
---
{{ include "dovetail.policy" (dict "root" . "suffix" "-surge" "group" "apps" "resource" "deployments" "fixed" (concat $metadata $deployment)) }}
    - expression: >-
        object.spec.replicas == oldObject.spec.replicas ||
        (object.spec.replicas in [1, 2] && oldObject.spec.replicas in [1, 2])
      message: Dovetail may scale a Deployment only between one replica and two
    - expression: >-
        [object.metadata.?labels.orValue({}), oldObject.metadata.?labels.orValue({})].all(labels, labels.all(key,
          key == 'dovetail.sh/surged-for' || object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))
      message: Dovetail may change no label but dovetail.sh/surged-for
{{- end }}
{{- end }}
