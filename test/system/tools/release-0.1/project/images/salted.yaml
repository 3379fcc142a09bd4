from: plain
pillar: {greeting: hello}
steps: [{sls_build: [greeting]}]
