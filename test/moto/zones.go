package moto

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// AddZone makes a public hosted zone, and returns its ID.
func (s *Server) AddZone(ctx context.Context, name string) (string, error) {
	created, err := s.route53.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{Name: &name, CallerReference: &name})
	if err != nil {
		return "", err
	}
	return *created.HostedZone.Id, nil
}

// Records lists what a zone holds of one type, such as A, each as "NAME VALUE". An alias's value is its target.
func (s *Server) Records(ctx context.Context, zone, kind string) (records []string, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed, err := s.route53.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{HostedZoneId: &zone})
	if err != nil {
		return nil, err
	}
	for _, set := range listed.ResourceRecordSets {
		if string(set.Type) != kind {
			continue
		}
		if set.AliasTarget != nil {
			records = append(records, *set.Name+" "+*set.AliasTarget.DNSName)
		}
		for _, record := range set.ResourceRecords {
			records = append(records, *set.Name+" "+*record.Value)
		}
	}
	return records, nil
}
