# Prefix delegation, no public address, and shorter connection tracking. The CNI must be set up for prefixes too.
# In an IPv6 cluster the prefixes are IPv6; nothing else in a class has to change.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: networking
spec:
  role: KarpenterNodeRole-sandbox
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  securityGroupSelectorTerms:
    - tags:
        karpenter.sh/discovery: sandbox
  associatePublicIPAddress: false
  ipPrefixCount: 1
  kubelet:
    maxPods: 110 # prefixes alone do not raise the limit
  connectionTracking:
    tcpEstablishedTimeout: 3600
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: networking
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: networking
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
