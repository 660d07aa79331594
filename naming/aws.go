package naming

import (
	"strconv"

	"github.com/loadline-io/loadline/model"
)

const (
	awsNameLength          = 32
	awsSecurityGroupLength = 63
	// awsPrefix also keeps a name from starting with "internal-" or "sg-", which AWS refuses.
	awsPrefix = "ll"
)

// AWSLoadBalancer names a load balancer. Its scheme cannot change, so it is part of the name.
func AWSLoadBalancer(install model.Install, id model.ID, scheme model.Scheme) string {
	return hashed(awsNameLength, append([]string{awsPrefix}, balancerWords(id)...),
		install.Name, install.Cluster, id.String(), string(scheme))
}

// AWSTargetGroup names a backend's target group. The hash covers all that AWS cannot change on one.
func AWSTargetGroup(install model.Install, id model.ID, backend model.Backend) string {
	key := backend.Key
	return hashed(awsNameLength, []string{awsPrefix, key.Owner.Namespace, key.Service},
		install.Name, install.Cluster, id.String(), key.Owner.String(), key.Service, strconv.Itoa(int(key.Port)),
		string(backend.TargetType), string(backend.Protocol), string(backend.Version), strconv.FormatBool(backend.IPv6))
}

// AWSFrontSecurityGroup names the security group that admits a balancer's clients.
func AWSFrontSecurityGroup(install model.Install, id model.ID) string {
	return hashed(awsSecurityGroupLength, append([]string{awsPrefix, "front"}, balancerWords(id)...),
		install.Name, install.Cluster, id.String(), "front")
}

// AWSBackSecurityGroup names the security group that targets admit, which an install's balancers share.
func AWSBackSecurityGroup(install model.Install) string {
	return hashed(awsSecurityGroupLength, []string{awsPrefix, "back", install.Cluster},
		install.Name, install.Cluster, "back")
}
