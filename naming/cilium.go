package naming

import "github.com/loadline-io/loadline/model"

// CiliumFront names a balancer's CiliumEnvoyConfig, Service and EndpointSlice. It starts with a letter,
// as a Service's name must, and never as the objects do that Cilium's own controller cleans up.
func CiliumFront(install model.Install, id model.ID) string {
	const prefix = "loadline-"
	return prefix + hashed(labelLength-len(prefix), balancerWords(id), install.Cluster, install.Name, id.String())
}

// CiliumSecret names one balancer's copy of a member's TLS Secret.
func CiliumSecret(install model.Install, id model.ID, owner model.Ref, secret string) string {
	return hashed(labelLength, []string{"loadline", owner.Namespace, secret}, install.Cluster, install.Name, id.String(), owner.String(), secret)
}
