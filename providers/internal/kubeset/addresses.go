package kubeset

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/loadline-io/loadline/providers"
)

// Addresses lists those that a Service's load balancer has given it.
func Addresses(status corev1.LoadBalancerStatus) (addresses []providers.Address) {
	for _, entry := range status.Ingress {
		if ip, err := netip.ParseAddr(entry.IP); err == nil {
			addresses = append(addresses, providers.Address{IP: ip})
		} else if entry.Hostname != "" {
			addresses = append(addresses, providers.Address{Hostname: entry.Hostname})
		}
	}
	return addresses
}
