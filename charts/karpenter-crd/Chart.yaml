apiVersion: v2
name: karpenter-crd
description: The CustomResourceDefinitions of Tenon, as a release that Helm can upgrade
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [karpenter, autoscaling, aws, ec2]
