package model

// ServiceType says how the Service in front of an in-cluster proxy is exposed.
type ServiceType string

// The types, spelled as Kubernetes does.
const (
	LoadBalancerService ServiceType = "LoadBalancer"
	NodePortService     ServiceType = "NodePort"
)

// CiliumSettings shape the Service through which clients reach Cilium's proxy.
type CiliumSettings struct {
	ServiceType       ServiceType
	LoadBalancerClass string
	// TrafficPolicy is the Service's externalTrafficPolicy.
	TrafficPolicy string
	// A node port that is zero is left to the API server.
	InsecureNodePort, SecureNodePort int32
	ServiceAnnotations               map[string]string
}
