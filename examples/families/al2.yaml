# Amazon Linux 2, with a script that runs before the node joins.
# Its images end with Kubernetes 1.32: on a later cluster, this class reports UnsupportedAlias.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: al2
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiSelectorTerms:
    - alias: al2@latest
  userData: |
    #!/bin/bash
    sysctl -w fs.inotify.max_user_instances=1024
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: al2
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: al2
      requirements:
        - key: kubernetes.io/os
          operator: In
          values: [linux]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
