# A small web shop. Every image is a placeholder: only the requests and the rules matter to a plan.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# It takes room on every node, which favours fewer and larger ones.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: shop
spec:
  selector:
    matchLabels: { app: log-agent }
  template:
    metadata:
      labels: { app: log-agent }
    spec:
      tolerations:
        - operator: Exists
      containers:
        - name: log-agent
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 100m, memory: 200Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop
spec:
  replicas: 12
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: storefront }
      containers:
        - name: storefront
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 500m, memory: 768Mi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
  namespace: shop
spec:
  replicas: 6
  selector:
    matchLabels: { app: catalog }
  template:
    metadata:
      labels: { app: catalog }
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: { app: catalog }
      containers:
        - name: catalog
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 750m, memory: 2Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  namespace: shop
spec:
  replicas: 4
  selector:
    matchLabels: { app: cart }
  template:
    metadata:
      labels: { app: cart }
    spec:
      containers:
        - name: cart
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 250m, memory: 512Mi }
---
# No two on one node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels: { app: checkout }
  template:
    metadata:
      labels: { app: checkout }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: checkout }
      containers:
        - name: checkout
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 1, memory: 1536Mi }
---
# The only service that isn't built for Arm.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: payments }
  template:
    metadata:
      labels: { app: payments }
    spec:
      nodeSelector: { kubernetes.io/arch: amd64 }
      containers:
        - name: payments
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 500m, memory: 1Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thumbnails
  namespace: shop
spec:
  replicas: 8
  selector:
    matchLabels: { app: thumbnails }
  template:
    metadata:
      labels: { app: thumbnails }
    spec:
      containers:
        - name: thumbnails
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 1500m, memory: 1Gi }
---
# One in each zone.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: search
  namespace: shop
spec:
  replicas: 3
  serviceName: search
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: { app: search }
      containers:
        - name: search
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 2, memory: 14Gi }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sessions
  namespace: shop
spec:
  replicas: 2
  serviceName: sessions
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: sessions }
  template:
    metadata:
      labels: { app: sessions }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: sessions }
      containers:
        - name: sessions
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: 500m, memory: 6Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: storefront
  namespace: shop
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: { app: storefront }
