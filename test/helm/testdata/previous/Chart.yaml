apiVersion: v2
name: karpenter
description: A stand-in for the AWS provider's chart, with what an upgrade must keep
version: 1.14.1
