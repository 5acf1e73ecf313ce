ARG NODE_IMAGE=node:24.13.0-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /opt/holdpoint
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

# Holdpoint alone. An agent's image starts from this one, and copies its folder to /agent.
FROM ${NODE_IMAGE} AS holdpoint
# A worker checks Temporal's certificate against the system's, and the slim image has none.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/holdpoint/package.json /opt/holdpoint/
COPY --from=build /opt/holdpoint/node_modules /opt/holdpoint/node_modules
COPY --from=build /opt/holdpoint/dist /opt/holdpoint/dist
RUN ln -s /opt/holdpoint/dist/src/cli/main.js /usr/local/bin/holdpoint \
  && install -d -o node -g node /agent
ENV NODE_ENV=production
# The user `node`, by a number that Kubernetes can check.
USER 1000:1000
WORKDIR /agent
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8080/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["holdpoint"]
CMD ["gateway", "--bind", "0.0.0.0", "--port", "8080"]

FROM holdpoint AS example
COPY examples/deploy ./
COPY examples/deploy/cluster.yaml murmur.yaml
