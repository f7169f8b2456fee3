# Canonical's Ubuntu 24.04 images for EKS. Put your cluster's version in both parameters. See docs/other-clusters.md.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: ubuntu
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
    - ssmParameter: /aws/service/canonical/ubuntu/eks/24.04/1.34/stable/current/amd64/hvm/ebs-gp3/ami-id
    - ssmParameter: /aws/service/canonical/ubuntu/eks/24.04/1.34/stable/current/arm64/hvm/ebs-gp3/ami-id
  blockDeviceMappings:
    - deviceName: /dev/sda1
      rootVolume: true
      ebs:
        volumeSize: 20Gi
        volumeType: gp3
        encrypted: true
  tenon:
    # Given the endpoint and the certificate authority, the image's script does not call EKS.
    userDataTemplate: |
      #!/bin/bash
      set -euo pipefail
      /etc/eks/bootstrap.sh {{ shell .Cluster.Name }} \
        --apiserver-endpoint {{ shell .Cluster.Endpoint }} \
        --b64-cluster-ca {{ shell .Cluster.CA }} \
        {{- with .Cluster.DNS }}
        --dns-cluster-ip {{ shell . }} \
        {{- end }}
        --use-max-pods false \
        --kubelet-extra-args {{ shell .KubeletArgs }}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: ubuntu
spec:
  template:
    metadata:
      labels:
        example.com/distribution: ubuntu
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: ubuntu
      requirements:
        - key: karpenter.k8s.aws/instance-category
          operator: In
          values: [c, m, r]
  limits:
    cpu: 100
