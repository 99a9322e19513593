apiVersion: v2
name: dovetail
description: A Kubernetes node autoscaler that finds the cheapest set of nodes and proves how near the optimum it is
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
