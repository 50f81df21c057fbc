"""The tokens with which OAUTHBEARER and AWS_MSK_IAM log in."""
