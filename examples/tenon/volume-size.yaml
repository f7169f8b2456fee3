# The data volume is 58Gi with 2 vCPUs, 114Gi with 16, and 300Gi from 64 up.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: growing-volume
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
  blockDeviceMappings:
    - deviceName: /dev/xvda
      ebs:
        volumeSize: 50Gi
        volumeType: gp3
        encrypted: true
  tenon:
    volumeSize:
      perVCPU: 4Gi
      max: 300Gi
