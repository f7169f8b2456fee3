# Amazon Linux 2023, with a NodeConfig and a script. Either can also be given alone, without the MIME envelope.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: al2023
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  userData: |
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="PART"

    --PART
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      kubelet:
        config:
          registryPullQPS: 20
          systemReserved:
            memory: 200Mi

    --PART
    Content-Type: text/x-shellscript

    #!/bin/bash
    sysctl -w fs.inotify.max_user_instances=1024

    --PART--
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: al2023
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: al2023
      requirements:
        - key: kubernetes.io/os
          operator: In
          values: [linux]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
