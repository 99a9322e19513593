# The shop as it might run today: twelve nodes of an EKS node group, with no NodePool. It is a dump cut down to the
# fields that matter. Try: dovetail savings -f examples/cluster.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-1-11
      labels:
        <<: &group { eks.amazonaws.com/nodegroup: general, kubernetes.io/arch: amd64, kubernetes.io/os: linux }
        node.kubernetes.io/instance-type: m5.2xlarge
        topology.kubernetes.io/zone: us-east-1a
    status:
      allocatable: { cpu: 7910m, memory: 29317Mi, pods: 58 }
      conditions: &ready [{ type: Ready, status: "True" }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-2-18
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.2xlarge
        topology.kubernetes.io/zone: us-east-1b
    status:
      allocatable: { cpu: 7910m, memory: 29317Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-3-25
      labels:
        <<: *group
        node.kubernetes.io/instance-type: c5.2xlarge
        topology.kubernetes.io/zone: us-east-1c
    status:
      allocatable: { cpu: 7910m, memory: 14162Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-1-32
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.xlarge
        topology.kubernetes.io/zone: us-east-1a
    status:
      allocatable: { cpu: 3920m, memory: 14162Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-2-39
      labels:
        <<: *group
        node.kubernetes.io/instance-type: r5.2xlarge
        topology.kubernetes.io/zone: us-east-1b
    status:
      allocatable: { cpu: 7910m, memory: 59627Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-3-46
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.2xlarge
        topology.kubernetes.io/zone: us-east-1c
    status:
      allocatable: { cpu: 7910m, memory: 29317Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-1-53
      labels:
        <<: *group
        node.kubernetes.io/instance-type: c5.2xlarge
        topology.kubernetes.io/zone: us-east-1a
    status:
      allocatable: { cpu: 7910m, memory: 14162Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-2-60
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.xlarge
        topology.kubernetes.io/zone: us-east-1b
    status:
      allocatable: { cpu: 3920m, memory: 14162Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-3-67
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.2xlarge
        topology.kubernetes.io/zone: us-east-1c
    status:
      allocatable: { cpu: 7910m, memory: 29317Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-1-74
      labels:
        <<: *group
        node.kubernetes.io/instance-type: r5.xlarge
        topology.kubernetes.io/zone: us-east-1a
    status:
      allocatable: { cpu: 3920m, memory: 29317Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-2-81
      labels:
        <<: *group
        node.kubernetes.io/instance-type: m5.xlarge
        topology.kubernetes.io/zone: us-east-1b
    status:
      allocatable: { cpu: 3920m, memory: 14162Mi, pods: 58 }
      conditions: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: ip-10-0-3-88
      labels:
        <<: *group
        node.kubernetes.io/instance-type: c5.4xlarge
        topology.kubernetes.io/zone: us-east-1c
    status:
      allocatable: { cpu: 15890m, memory: 27381Mi, pods: 234 }
      conditions: *ready
  - <<: &pod { apiVersion: v1, kind: Pod, status: { phase: Running, conditions: *ready } }
    metadata: &search
      name: search-0
      namespace: shop
      labels: { app: search }
      ownerReferences: [{ kind: StatefulSet, name: search, controller: true }]
    spec: &search-spec
      nodeName: ip-10-0-1-74
      containers: [{ name: search, resources: { requests: { cpu: 2000m, memory: 14336Mi } } }]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: topology.kubernetes.io/zone, labelSelector: { matchLabels: { app: search } } }
  - { <<: *pod, metadata: { <<: *search, name: search-1 }, spec: { <<: *search-spec, nodeName: ip-10-0-2-39 } }
  - { <<: *pod, metadata: { <<: *search, name: search-2 }, spec: { <<: *search-spec, nodeName: ip-10-0-3-46 } }
  - <<: *pod
    metadata:
      name: reports-dtzq7
      namespace: data
      labels: { app: reports }
      annotations: { karpenter.sh/do-not-disrupt: "true" }
      ownerReferences: [{ kind: Job, name: reports, controller: true }]
    spec:
      nodeName: ip-10-0-1-53
      containers: [{ name: reports, resources: { requests: { cpu: 1000m, memory: 4096Mi } } }]
  - <<: *pod
    metadata:
      name: postgres-0
      namespace: data
      labels: { app: postgres }
      ownerReferences: [{ kind: StatefulSet, name: postgres, controller: true }]
    spec:
      nodeName: ip-10-0-1-11
      containers: [{ name: postgres, resources: { requests: { cpu: 2000m, memory: 8192Mi } } }]
  - <<: *pod
    metadata: &thumbnails
      name: thumbnails-6d4b7-zwbql
      namespace: media
      labels: { app: thumbnails, pod-template-hash: 6d4b7 }
      ownerReferences: [{ kind: ReplicaSet, name: thumbnails-6d4b7, controller: true }]
    spec: &thumbnails-spec
      nodeName: ip-10-0-1-74
      containers: [{ name: thumbnails, resources: { requests: { cpu: 1500m, memory: 1024Mi } } }]
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-k2zjb },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-2-81 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-hkfq9 },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-3-88 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-d5lp9 },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-1-11 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-nh6z6 },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-2-39 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-4wfwt },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-3-67 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-4vb8m },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-1-11 },
    }
  - {
      <<: *pod,
      metadata: { <<: *thumbnails, name: thumbnails-6d4b7-6jg5k },
      spec: { <<: *thumbnails-spec, nodeName: ip-10-0-2-39 },
    }
  - <<: *pod
    metadata: &checkout
      name: checkout-6d4b7-bm2lw
      namespace: shop
      labels: { app: checkout, pod-template-hash: 6d4b7 }
      ownerReferences: [{ kind: ReplicaSet, name: checkout-6d4b7, controller: true }]
    spec: &checkout-spec
      nodeName: ip-10-0-1-53
      containers: [{ name: checkout, resources: { requests: { cpu: 1000m, memory: 1536Mi } } }]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: { app: checkout } } }
  - {
      <<: *pod,
      metadata: { <<: *checkout, name: checkout-6d4b7-dzsj8 },
      spec: { <<: *checkout-spec, nodeName: ip-10-0-2-18 },
    }
  - {
      <<: *pod,
      metadata: { <<: *checkout, name: checkout-6d4b7-z8ks6 },
      spec: { <<: *checkout-spec, nodeName: ip-10-0-3-25 },
    }
  - <<: *pod
    metadata: &catalog
      name: catalog-6d4b7-t8xsd
      namespace: shop
      labels: { app: catalog, pod-template-hash: 6d4b7 }
      ownerReferences: [{ kind: ReplicaSet, name: catalog-6d4b7, controller: true }]
    spec: &catalog-spec
      nodeName: ip-10-0-1-53
      containers: [{ name: catalog, resources: { requests: { cpu: 750m, memory: 2048Mi } } }]
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: { matchLabels: { app: catalog } }
  - {
      <<: *pod,
      metadata: { <<: *catalog, name: catalog-6d4b7-sgj2f },
      spec: { <<: *catalog-spec, nodeName: ip-10-0-2-39 },
    }
  - {
      <<: *pod,
      metadata: { <<: *catalog, name: catalog-6d4b7-l4wpd },
      spec: { <<: *catalog-spec, nodeName: ip-10-0-3-25 },
    }
  - {
      <<: *pod,
      metadata: { <<: *catalog, name: catalog-6d4b7-8lx2d },
      spec: { <<: *catalog-spec, nodeName: ip-10-0-1-11 },
    }
  - {
      <<: *pod,
      metadata: { <<: *catalog, name: catalog-6d4b7-8vfmn },
      spec: { <<: *catalog-spec, nodeName: ip-10-0-2-81 },
    }
  - {
      <<: *pod,
      metadata: { <<: *catalog, name: catalog-6d4b7-p7l2c },
      spec: { <<: *catalog-spec, nodeName: ip-10-0-3-25 },
    }
  - <<: *pod
    metadata: &storefront
      name: storefront-6d4b7-dr5hv
      namespace: shop
      labels: { app: storefront, pod-template-hash: 6d4b7 }
      ownerReferences: [{ kind: ReplicaSet, name: storefront-6d4b7, controller: true }]
    spec: &storefront-spec
      nodeName: ip-10-0-1-53
      containers: [{ name: storefront, resources: { requests: { cpu: 500m, memory: 768Mi } } }]
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: { matchLabels: { app: storefront } }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-mwjxj },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-2-18 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-9wq2c },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-3-46 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-wbfmm },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-1-32 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-8v62k },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-2-60 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-gcj7q },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-3-25 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-2tk72 },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-1-11 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-gk4kk },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-2-81 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-bwskj },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-3-88 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-4tvxp },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-1-32 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-hdnrc },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-2-60 },
    }
  - {
      <<: *pod,
      metadata: { <<: *storefront, name: storefront-6d4b7-qqnrm },
      spec: { <<: *storefront-spec, nodeName: ip-10-0-3-67 },
    }
  - <<: *pod
    metadata: &sessions
      name: sessions-0
      namespace: shop
      labels: { app: sessions }
      ownerReferences: [{ kind: StatefulSet, name: sessions, controller: true }]
    spec: &sessions-spec
      nodeName: ip-10-0-1-11
      containers: [{ name: sessions, resources: { requests: { cpu: 500m, memory: 6144Mi } } }]
  - { <<: *pod, metadata: { <<: *sessions, name: sessions-1 }, spec: { <<: *sessions-spec, nodeName: ip-10-0-2-39 } }
  - <<: *pod
    metadata: &cart
      name: cart-6d4b7-wmj4c
      namespace: shop
      labels: { app: cart, pod-template-hash: 6d4b7 }
      ownerReferences: [{ kind: ReplicaSet, name: cart-6d4b7, controller: true }]
    spec: &cart-spec
      nodeName: ip-10-0-1-53
      containers: [{ name: cart, resources: { requests: { cpu: 250m, memory: 512Mi } } }]
  - { <<: *pod, metadata: { <<: *cart, name: cart-6d4b7-xff9d }, spec: { <<: *cart-spec, nodeName: ip-10-0-2-39 } }
  - { <<: *pod, metadata: { <<: *cart, name: cart-6d4b7-nfh9n }, spec: { <<: *cart-spec, nodeName: ip-10-0-3-67 } }
  - { <<: *pod, metadata: { <<: *cart, name: cart-6d4b7-vx2rj }, spec: { <<: *cart-spec, nodeName: ip-10-0-1-11 } }
  - <<: *pod
    metadata: &log-agent
      name: log-agent-h68rd
      namespace: kube-system
      labels: { app: log-agent }
      ownerReferences: [{ kind: DaemonSet, name: log-agent, controller: true }]
    spec: &log-agent-spec
      nodeName: ip-10-0-1-11
      containers: [{ name: log-agent, resources: { requests: { cpu: 100m, memory: 200Mi } } }]
      tolerations: [{ operator: Exists }]
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-xrldr },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-2-18 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-9sgj8 },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-3-25 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-h4zvb },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-1-32 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-p7b2r },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-2-39 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-tplw6 },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-3-46 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-kmbk4 },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-1-53 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-r69rw },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-2-60 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-ddrrs },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-3-67 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-wpbt9 },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-1-74 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-dgm68 },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-2-81 },
    }
  - {
      <<: *pod,
      metadata: { <<: *log-agent, name: log-agent-6qb2l },
      spec: { <<: *log-agent-spec, nodeName: ip-10-0-3-88 },
    }
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: log-agent, namespace: kube-system }
    spec:
      template:
        metadata: { labels: { app: log-agent } }
        spec: { <<: *log-agent-spec, nodeName: null }
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: { name: postgres, namespace: data }
    spec: { minAvailable: 1, selector: { matchLabels: { app: postgres } } }
