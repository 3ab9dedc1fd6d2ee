apiVersion: v2
name: tbhub
description: TensorBoard as a service, with each board in a pod
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
