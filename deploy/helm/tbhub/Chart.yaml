apiVersion: v2
name: tbhub
description: TensorBoard as a service, with each board in a pod
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
