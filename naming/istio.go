package naming

import (
	"strconv"

	"github.com/loadline-io/loadline/model"
)

// IstioHost names the VirtualService of a host.
func IstioHost(install model.Install, host string) string {
	words := []string{host}
	if model.IsPattern(host) {
		words = []string{"any", host}
	}
	return hashed(labelLength, words, "host", install.Cluster, install.Name, host)
}

// IstioCertificate names a certificate's Gateway and its copy of the Secret, after the first Secret that held it.
// The serial is 0 unless that name is still in use for an earlier certificate.
func IstioCertificate(install model.Install, namespace, secret string, serial int) string {
	return hashed(labelLength, []string{namespace, secret}, "certificate", install.Cluster, install.Name, namespace, secret, strconv.Itoa(serial))
}

// IstioHTTP names the Gateway that takes one member's plain HTTP.
func IstioHTTP(install model.Install, id model.ID, member model.Ref) string {
	return hashed(labelLength, []string{member.Namespace, member.Name, "http"}, "http", install.Cluster, install.Name, id.String(), member.String())
}

// IstioGlobal names the Gateway that takes everyone's plain HTTP where an admin has provided none.
func IstioGlobal(install model.Install) string {
	return hashed(labelLength, []string{install.Name, "global"}, "global", install.Cluster, install.Name)
}
