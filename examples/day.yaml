# One day of the shop. Replay it with: dovetail simulate -f examples/shop -f examples/day.yaml
apiVersion: dovetail.sh/v1alpha1
kind: Timeline
metadata:
  name: shop-day
spec:
  duration: 24h
  entries:
    # The night, with its batch job.
    - { at: 0h, scale: storefront, replicas: 3 }
    - { at: 0h, scale: catalog, replicas: 3 }
    - { at: 0h, scale: thumbnails, replicas: 1 }
    - at: 2h
      apply:
        apiVersion: batch/v1
        kind: Job
        metadata: { name: reindex, namespace: shop }
        spec:
          parallelism: 6
          template:
            metadata:
              annotations: { karpenter.sh/do-not-disrupt: "true" }
            spec:
              restartPolicy: Never
              containers:
                - name: reindex
                  image: registry.k8s.io/pause:3.10
                  resources:
                    requests: { cpu: 2, memory: 6Gi }
    - { at: 3h30m, delete: job/reindex }
    # The morning.
    - { at: 7h, scale: storefront, replicas: 12 }
    - { at: 7h, scale: catalog, replicas: 6 }
    - { at: 9h, scale: thumbnails, replicas: 8 }
    # A rush at lunch, with a short lull in it.
    - { at: 12h, scale: storefront, replicas: 30 }
    - { at: 12h40m, scale: storefront, replicas: 15 }
    - { at: 13h, scale: storefront, replicas: 30 }
    - { at: 14h, scale: storefront, replicas: 15 }
    # The evening sale.
    - { at: 18h, scale: storefront, replicas: 45 }
    - { at: 18h, scale: catalog, replicas: 12 }
    - { at: 18h, scale: cart, replicas: 12 }
    - { at: 21h, scale: storefront, replicas: 12 }
    - { at: 21h, scale: catalog, replicas: 6 }
    - { at: 21h, scale: cart, replicas: 4 }
    - { at: 23h, scale: storefront, replicas: 3 }
    - { at: 23h, scale: thumbnails, replicas: 1 }
