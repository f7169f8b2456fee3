# The Custom family passes user data on untouched, so the data must join the cluster and register the unregistered taint.
# Put in your own endpoint, certificate authority and service CIDR: with these, the class is Ready but no node joins.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: custom
spec:
  role: KarpenterNodeRole-sandbox
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  amiFamily: Custom
  amiSelectorTerms:
    - alias: al2023@latest
  # This only tells the scheduler what the user data does. Keep the two in step.
  kubelet:
    maxPods: 29
  userData: |
    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      cluster:
        name: sandbox
        apiServerEndpoint: https://api.example.com
        certificateAuthority: eW91ciBjbHVzdGVyJ3MgQ0E=
        cidr: 10.100.0.0/16
      kubelet:
        config:
          maxPods: 29
          registerWithTaints:
            - key: karpenter.sh/unregistered
              effect: NoExecute
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: custom
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: custom
      requirements:
        - key: kubernetes.io/os
          operator: In
          values: [linux]
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
