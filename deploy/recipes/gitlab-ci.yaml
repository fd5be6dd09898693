# Needs the variables ROLLCALL_TARBALL (the URL of your build), ROLLCALL_SERVER, VERSION,
# ROLLCALL_TOKEN (masked) and ROLLCALL_TLS_CA (of type File, with the service's ca.crt).
wait-for-nodes:
  # Add `needs: [the job that applies your change]`, and list this job in the `needs` of later jobs.
  stage: deploy
  image: buildpack-deps:bookworm-curl
  timeout: 1h
  script:
    - mkdir rollcall && curl -fsSL "$ROLLCALL_TARBALL" | tar -xz -C rollcall --strip-components 1
    - rollcall/bin/rollcall wait cluster/edge -n prod --version "$VERSION" --timeout 45m
      --label "$CI_JOB_URL" --junit rollcall.xml
  artifacts:
    when: always
    reports:
      junit: rollcall.xml
