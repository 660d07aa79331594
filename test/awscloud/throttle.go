package awscloud

import (
	"net/http"

	"golang.org/x/time/rate"
)

// bucket is one of AWS's token buckets. All clients share them.
type bucket struct {
	name         string
	size, refill float64
}

func bucketsFor(call Call) []bucket {
	account := bucket{"account", 40, 10}
	switch action := call.Action(); {
	case oneOf(action, ELB+":CreateLoadBalancer", ELB+":SetSubnets"):
		return []bucket{{"resource-intensive", 10, 0.2}, account}
	case oneOf(action, ELB+":RegisterTargets", ELB+":DeregisterTargets"):
		return []bucket{{"registration", 20, 4}, account}
	case call.Service == ELB && call.Write:
		return []bucket{{"mutating", 20, 3}, account}
	case call.Service == ELB:
		return []bucket{{"non-mutating", 200, 50}, account}
	case call.Service == EC2 && call.Write:
		return []bucket{{action, 50, 5}}
	case call.Service == EC2:
		return []bucket{{action, 100, 20}}
	case oneOf(action, ACM+":ListCertificates", ACM+":ImportCertificate", WAF+":GetWebACLForResource"):
		return []bucket{{action, 1, 1}}
	case call.Service == Route53:
		return []bucket{{Route53, 5, 5}}
	case call.Service == WAF && call.Write:
		return []bucket{{action, 1, 0.5}}
	default:
		return []bucket{{action, 10, 10}}
	}
}

// throttle takes a token from each of a call's buckets, or from none.
func (c *Cloud) throttle(call Call) error {
	scale := c.options.Throttle
	if scale == 0 {
		return nil
	}
	now, buckets := c.now(), bucketsFor(call)
	for _, b := range buckets {
		if c.buckets[b] == nil {
			c.buckets[b] = rate.NewLimiter(rate.Limit(b.refill*scale), max(1, int(b.size*scale)))
		}
		if c.buckets[b].TokensAt(now) < 1 {
			return throttled(call.Service)
		}
	}
	for _, b := range buckets {
		c.buckets[b].AllowN(now, 1)
	}
	return nil
}

func throttled(service string) error {
	switch service {
	case ELB:
		return fail("Throttling", "Rate exceeded")
	case EC2:
		return failWith(http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded.")
	}
	return fail("ThrottlingException", "Rate exceeded")
}
