apiVersion: v2
# The name is part of the Deployment's selector. Keeping it lets `helm upgrade`
# move a release between the AWS provider and Tenon.
name: karpenter
description: Tenon, a Karpenter cloud provider for AWS EC2
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [karpenter, autoscaling, aws, ec2]
