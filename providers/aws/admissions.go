package aws

import "github.com/loadline-io/loadline/model"

// ownBack, as a source, is the install's back security group, which may be yet to be made.
const ownBack = ""

// admission is traffic that a backend's targets must let in.
type admission struct {
	// source is a security group's ID, a CIDR or ownBack.
	source string
	// protocol is tcp or udp.
	protocol string
	// port is zero for each target's own.
	port int32
}

// admitsTargets reports whether the targets' security groups are ours to open to the balancer.
func (c *config) admitsTargets() bool { return c.usesBack() }

func (c *config) admissions(backend model.Backend) []admission {
	if !c.admitsTargets() {
		return nil
	}
	source := c.balancer.tags[backTag]
	return distinct([]admission{{source: source, protocol: "tcp"}, {source: source, protocol: "tcp", port: backend.Probe.Port}})
}
