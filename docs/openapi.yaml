openapi: 3.1.0
info:
  title: tbhub
  version: 0.2.0
  description: >-
    Determined's routes, objects and error shape, with tbhub's additions as extra fields and routes.
    Bodies are JSON whatever their Content-Type, null means absent, and success is always 200.
    What the caller may not see is a 404. Every GET also answers HEAD. `x-access` says who may call a route:
    `open`, an `agent`, any `user`, an `admin`, or whoever is `viewer`, `editor` or `manager` (a workspace's admin)
    of what the request names; `guest` adds the holders of a share link to the viewers.
    The routes under `/v1` are Vertex AI's, with Google's objects and error shape.
    A change that comes with the cookie needs a matching `Origin`.
  license: {name: Apache-2.0, identifier: Apache-2.0}
security: [{bearer: []}, {cookie: []}]

paths:
  /healthz:
    get:
      x-access: open
      summary: Whether the master is alive
      security: []
      responses:
        "200":
          description: It is
          content:
            application/json:
              schema: {type: object, required: [status], additionalProperties: false, properties: {status: {const: ok}}}
        default: &error {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      x-access: open
      summary: This master's figures for Prometheus; with `security.metrics_token`, for the bearer of that
      security: []
      responses:
        "200": {description: In Prometheus's text format, content: {text/plain: {}}}
        "401": {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      x-access: open
      summary: Whether the master can reach its database and the leader, and is not stopping; 503 if not
      security: []
      responses:
        "200":
          description: It is ready
          content:
            application/json:
              schema:
                type: object
                required: [status, role]
                additionalProperties: false
                properties: {status: {const: ok}, role: {enum: [leader, follower]}}
        default: *error
  /info:
    get:
      x-access: open
      summary: The cluster's identity
      security: []
      responses:
        "200":
          description: "`version` is that of Determined's API"
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [version, cluster_id]
                properties:
                  version: &text {type: string}
                  tbhub_version: *text
                  cluster_id: *text
                  master_id: *text
                  cluster_name: *text
        default: *error
  /api/v1/master:
    get:
      x-access: open
      summary: The cluster's identity
      security: []
      responses:
        "200":
          description: "`version` is that of Determined's API"
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [version, masterId, clusterId, clusterName]
                properties:
                  version: *text
                  tbhubVersion: *text
                  masterId: *text
                  clusterId: *text
                  clusterName: *text
                  ssoProviders: {type: array, items: {type: object, properties: {name: *text, ssoUrl: *text, type: *text}}}
                  hasCustomLogo: &flag {type: boolean}
                  strictJobQueueControl: *flag
        default: *error
  /api/v1/master/config:
    get:
      x-access: admin
      summary: The master's config as it takes effect, without secrets
      responses:
        "200":
          description: The config
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [config]
                properties:
                  config: &object {type: object}
        default: *error

  /api/v1/auth/login:
    post:
      x-access: open
      summary: Open a session of seven days, and set the `auth` cookie
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [username]
              properties:
                username: *text
                password: *text
                isHashed: {type: boolean, description: The password is Determined's salted SHA-512 of the real one.}
      responses:
        "200":
          description: The session
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [token, user]
                properties:
                  token: *text
                  user: &user {$ref: "#/components/schemas/User"}
        default: *error
  /api/v1/auth/logout:
    post:
      x-access: user
      summary: End this session
      responses: &done
        "200":
          description: Done
          content: {application/json: {schema: {type: object, additionalProperties: false}}}
        default: *error
  /api/v1/auth/tickets:
    post:
      x-access: user
      summary: Get a ticket that logs a browser in at `/login?ticket=...`
      description: It ends with the session that asked for it.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                reusable: {type: boolean, description: Valid for 12 hours instead of once within 2 minutes.}
      responses:
        "200":
          description: The ticket
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [ticket, expiryTime]
                properties:
                  ticket: *text
                  expiryTime: &time {type: string, format: date-time}
        default: *error
  /api/v1/auth/device:
    post:
      x-access: open
      summary: Begin the login of a terminal, whose user enters the code at the URL
      security: []
      responses:
        "200":
          description: The codes
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [deviceCode, userCode, url, expiryTime]
                properties:
                  deviceCode: *text
                  userCode: *text
                  url: *text
                  expiryTime: *time
        default: *error
  /api/v1/auth/device/token:
    post:
      x-access: open
      summary: Ask whether the code has been entered; 404 once it has expired or been collected
      security: []
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [deviceCode]
              properties:
                deviceCode: *text
      responses:
        "200":
          description: A session, unless it is pending
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [pending]
                properties:
                  pending: *flag
                  token: *text
                  user: *user
        default: *error
  /api/v1/me:
    get:
      x-access: user
      summary: The caller
      responses: &oneUser
        "200":
          description: The user
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [user], properties: {user: *user}}
        default: *error
  /api/v1/users:
    get:
      x-access: user
      summary: List users
      parameters:
        - {name: active, in: query, schema: *flag}
        - &offset {name: offset, in: query, description: How many to skip., schema: {type: integer, minimum: 0}}
        - &limit {name: limit, in: query, description: "0 means all. Without it, a request that has an `offset` gets 1,000, and any other gets all.", schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [users, pagination]
                properties:
                  users: {type: array, items: *user}
                  pagination: &pagination {$ref: "#/components/schemas/Pagination"}
        default: *error
    post:
      x-access: admin
      summary: Add a user
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [user]
              properties:
                user:
                  type: object
                  properties:
                    username: *text
                    shortName: &shortName {type: string, description: "What stands for {user} in the user's folders."}
                    displayName: *text
                    admin: *flag
                    active: *flag
                    remote: &remote {type: boolean, description: Uses single sign-on and has no password.}
                    agentUserGroup: &account {$ref: "#/components/schemas/UnixAccount"}
                    quota: &quota {$ref: "#/components/schemas/Quota"}
                password: *text
                isHashed: *flag
      responses: *oneUser
  /api/v1/users/{id}:
    parameters: &id [{name: id, in: path, required: true, schema: *text}]
    get:
      x-access: user
      summary: Get a user
      responses: *oneUser
    patch:
      x-access: user
      summary: Change a user; without being an admin, only one's own password and display name
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                username: *text
                shortName: *shortName
                displayName: *text
                admin: *flag
                active: *flag
                remote: *remote
                agentUserGroup: *account
                quota: *quota
                password: *text
                isHashed: *flag
      responses: *oneUser
  /api/v1/users/{id}/by-username:
    parameters: *id
    get:
      x-access: user
      summary: Get a user by name
      responses: *oneUser
  /api/v1/tokens:
    post:
      x-access: user
      summary: Make an API token; for another user, as an admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                description: *text
                lifespan: &lifespan {type: [string, number], description: Seconds or a duration such as 7d.}
                userId: &integer {type: integer}
      responses:
        "200":
          description: The token, which is not shown again
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [token, tokenId, tokenInfo]
                properties:
                  token: *text
                  tokenId: *integer
                  tokenInfo: &token {$ref: "#/components/schemas/Token"}
        default: *error
    get:
      x-access: user
      summary: List the caller's tokens, newest first; as an admin, another user's or all
      parameters:
        - {name: userId, in: query, schema: *integer}
        - {name: username, in: query, schema: *text}
        - {name: tokenIds, in: query, schema: {type: array, items: *integer}}
        - {name: all, in: query, schema: *flag}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tokenInfo, pagination]
                properties:
                  tokenInfo: {type: array, items: *token}
                  pagination: *pagination
        default: *error
  /api/v1/tokens/{id}:
    parameters: *id
    delete:
      x-access: user
      summary: Revoke one's own token; as an admin, any
      responses: *done
    patch:
      x-access: user
      summary: The same, as `det` asks for it
      requestBody: {content: {application/json: {schema: {type: object, properties: {setRevoked: {const: true}}}}}}
      responses:
        "200":
          description: The token
          content: {application/json: {schema: {type: object, properties: {tokenInfo: *token}}}}
        default: *error

  /api/v1/tensorboards:
    post:
      x-access: editor
      summary: Launch a board
      parameters:
        - &idempotencyKey
          name: Idempotency-Key
          in: header
          description: >-
            While what it made exists, the same user's repeat of this request returns it, whatever has become of it.
            The key with another body is a 409.
          schema: *text
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                sources: &sourceList
                  type: array
                  maxItems: 256
                  items: {oneOf: [*text, &source {$ref: "#/components/schemas/Source"}]}
                config: {oneOf: [&config {$ref: "#/components/schemas/BoardConfig"}, {type: string, description: The same in YAML.}]}
                name: &boardName
                  type: string
                  description: No other board of the same owner may have it, in any case. It cannot be a number or a UUID, or begin with a dash.
                reuse:
                  type: boolean
                  description: >-
                    Return the caller's board with these sources and config, if any, and start it if it has ended.
                    That board takes the name and the description that the request gives.
                workspaceId: {type: integer, description: "Unless given, that of the experiments, or else the private one."}
                workspace: {type: string, description: The same by name.}
                experimentIds: &integers {type: array, items: *integer}
                trialIds: *integers
                top: &top
                  description: Narrows each experiment to its best trials, by their best value at the launch.
                  type: object
                  required: [count]
                  properties: {count: *integer, metric: *text, smallerIsBetter: *flag}
                include: &patterns {type: array, items: *text, description: Patterns for the runs of all these sources.}
                exclude: *patterns
                files: {type: array, maxItems: 0}
      responses: &started
        "200":
          description: The board, stored and queued or placed
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tensorboard, config, reused, logOffset, sourceWarnings]
                properties:
                  tensorboard: &board {$ref: "#/components/schemas/Board"}
                  config: *config
                  reused: *flag
                  logOffset: {type: integer, description: The `offset` at which this start begins in the log.}
                  sourceWarnings: &texts {type: array, items: *text}
                  notes: {type: array, items: *text, description: Where the board differs from what was asked for.}
        default: *error
    get:
      x-access: user
      summary: List boards, newest first
      parameters:
        - &follow
          name: follow
          in: query
          description: >-
            The reply becomes a stream of JSON lines, each with the master's `time`, and with the usual reply as
            `result` at first and whenever that has changed. A line comes at least every 5 s. An `error` line ends it.
          schema: *flag
        - {name: status, in: query, description: The queued ones come in the queue's order., schema: {enum: [live, queued, asleep, ended, failed]}}
        - {name: search, in: query, description: "Words that must all be in its ID, name, owner, description or sources.", schema: *text}
        - {name: agentId, in: query, schema: *text}
        - {name: users, in: query, schema: *texts}
        - {name: workspaceId, in: query, schema: *integer}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tensorboards, pagination]
                properties:
                  tensorboards: {type: array, items: *board}
                  pagination: *pagination
        default: *error
  /api/v1/tensorboards/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: Get a board, its effective config and how its sources stand
      parameters: [*follow]
      responses: &oneBoard
        "200":
          description: The board
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tensorboard]
                properties:
                  tensorboard: *board
                  config: *config
                  sources: &statuses {type: array, items: {$ref: "#/components/schemas/SourceStatus"}}
        default: *error
    patch:
      x-access: editor
      summary: Change a board's name or description; its link stays the same
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: *boardName
                description: {type: string, description: An empty one is made from the sources again.}
      responses: *oneBoard
    delete:
      x-access: editor
      summary: End a board and forget it, with its log
      responses: *done
  /api/v1/tensorboards/{id}/kill:
    parameters: *id
    post:
      x-access: editor
      summary: End a board until it is restarted; doing it twice is harmless
      responses: *oneBoard
  /api/v1/tensorboards/{id}/restart:
    parameters: *id
    post:
      x-access: editor
      summary: Give a board a new allocation, whatever its state
      responses: *started
  /api/v1/tensorboards/{id}/set_priority:
    parameters: *id
    post:
      x-access: editor
      summary: Change a board's place in the queue
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [priority]
              properties:
                priority: {type: integer, minimum: 1, maximum: 99}
      responses: *oneBoard
  /api/v1/tensorboards/{id}/usage:
    parameters: *id
    get:
      x-access: viewer
      summary: What the board's container uses now
      responses:
        "200":
          description: Null unless it runs and its agent answered
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [usage]
                properties:
                  usage:
                    type: [object, "null"]
                    properties:
                      allocationId: *text
                      time: *time
                      memory: *integer
                      memoryLimit: *integer
                      cpuSeconds: {type: number, description: Since the container started.}
                      cpuLimit: {type: number}
        default: *error
  /api/v1/tensorboards/{id}/runs:
    parameters: *id
    get:
      x-access: guest
      summary: The board's runs, with their hyperparameters and each scalar's last, least and greatest value
      description: >-
        This route and the next three wake the board, and wait until it has indexed all of its sources.
        A column is `run`, `flags`, `last_step`, `last_write`, a hyperparameter, a tag, `hparams.NAME`, or one of `last`,
        `min`, `max`, `best`, `last_step`, `min_step`, `max_step`, `best_step` and `count` with a tag in parentheses.
      parameters:
        - &run {name: run, in: query, description: Only the runs with these names or globs., schema: *texts}
        - &skip {name: skip, in: query, description: Not the runs with these names or globs., schema: *texts}
        - &where {name: where, in: query, description: "A filter, such as `lr < 0.01 and max(val/acc) > 0.9`.", schema: *text}
        - {name: sort, in: query, description: A column; `run` unless given., schema: *text}
        - {name: order, in: query, description: "`best` guesses a metric's direction from its name.", schema: {enum: [best, asc, desc], default: best}}
        - {name: column, in: query, description: Leaves out the hyperparameters and metrics that these columns do not need., schema: *texts}
        - {name: brief, in: query, description: "Without `column`, does the same for the usual columns.", schema: *flag}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            text/csv: {schema: *text}
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [runs, pagination, columns, sort, order, isStale, changeTime]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  pagination: *pagination
                  columns: {type: array, description: The chosen columns or else the usual ones., items: &runColumn {$ref: "#/components/schemas/RunColumn"}}
                  sort: *runColumn
                  order: {enum: [asc, desc]}
                  isStale: {type: boolean, description: "A source cannot be read at present, so the runs may be incomplete."}
                  changeTime: {type: string, format: date-time, description: The board's data has not changed since then.}
        default: *error
  /api/v1/tensorboards/{id}/columns:
    parameters: *id
    get:
      x-access: guest
      summary: The board's tags and hyperparameters, the most prominent first
      parameters:
        - {name: kind, in: query, schema: {enum: [all, metric, hparam], default: all}}
        - {name: search, in: query, description: Words that the name must contain., schema: *text}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [columns, pagination]
                properties:
                  columns: {type: array, items: *runColumn}
                  pagination: *pagination
        default: *error
  /api/v1/tensorboards/{id}/scalars:
    parameters: *id
    get:
      x-access: guest
      summary: Every point of the chosen runs and tags, streamed
      parameters:
        - *run
        - *skip
        - *where
        - {name: tag, in: query, description: Only the tags with these names or globs., schema: *texts}
        - name: format
          in: query
          description: >-
            `columns` is binary, and the quickest to read. It has blocks of up to 4,096 points of one run and tag. A block
            is a line of JSON with `run`, `tag` and `count`, and then that many steps, that many wall times and that many
            values. Each number is little-endian and has 64 bits. Steps are integers and the others are floats, so an
            integer value above 2^53 is rounded.
          schema: {enum: [csv, jsonl, columns], default: csv}
        - {name: superseded, in: query, description: "Adds the superseded points, and the field `superseded`.", schema: *flag}
      responses:
        "200":
          description: "In CSV and JSON Lines, a line for each point, with `run`, `tag`, `step`, `wall_time` and `value`. If the export fails midway, the connection breaks"
          content:
            text/csv: {schema: *text}
            application/x-ndjson: {schema: *text}
            application/octet-stream: {schema: {type: string, format: binary}}
        default: *error
  /api/v1/tensorboards/{id}/chart:
    parameters: *id
    get:
      x-access: guest
      summary: One tag's lines, reduced to buckets of equal width
      parameters:
        - {name: tag, in: query, required: true, schema: *text}
        - *run
        - *skip
        - *where
        - {name: axis, in: query, description: "`relative` is in seconds since the run's first scalar, and `wall` since 1970.", schema: {enum: [step, relative, wall], default: step}}
        - {name: from, in: query, schema: {type: number}}
        - {name: to, in: query, schema: {type: number}}
        - {name: buckets, in: query, description: With many lines there are fewer., schema: {type: integer, minimum: 0, default: 500}}
        - {name: smoothing, in: query, description: The weight of the past in the moving average., schema: {type: number, minimum: 0, exclusiveMaximum: 1}}
        - {name: group, in: query, description: A hyperparameter. Each of its values then has one line., schema: *text}
      responses:
        "200":
          description: The lines, each with the nearest point beyond either end of the range
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [range, lines]
                properties:
                  range: &numbers {type: array, items: {type: number}}
                  lines:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      properties:
                        name: *text
                        runs: *integer
                        points:
                          type: array
                          items: *numbers
                          description: >-
                            For a run, each is the place, the mean, the least and the greatest value, the number of points, and
                            the steps of those two values. For a group, each is the place, the mean, the mean less and plus
                            the standard deviation, and the number of runs.
                        nonFinite: {type: array, items: {type: array}, description: "The place, step and value of each bucket's first."}
        default: *error
  /api/v1/tensorboards/{id}/shares:
    parameters: *id
    post:
      x-access: editor
      summary: Make a link that lets anybody view this board
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                description: *text
                lifespan: {type: [string, number], description: "Seconds, a duration such as 7d, or `forever` for a snapshot."}
                view: &view {type: string, description: "The address of the board's page or of its runs, or the part from its `?` on."}
      responses:
        "200":
          description: The link, which is not shown again
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [share, url, key]
                properties:
                  share: &share {$ref: "#/components/schemas/Share"}
                  url: *text
                  key: {type: string, description: Works as a bearer token on the board's routes for guests.}
        default: *error
    get:
      x-access: editor
      summary: List the board's share links, newest first
      responses:
        "200":
          description: Those in force
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [shares]
                properties:
                  shares: {type: array, items: *share}
        default: *error
  /api/v1/tensorboards/{id}/shares/{item}:
    parameters: &item [{name: id, in: path, required: true, schema: *text}, {name: item, in: path, required: true, schema: *text}]
    delete:
      x-access: editor
      summary: Revoke a share link
      responses: *done
  /api/v1/tensorboards/{id}/frames:
    parameters: *id
    post:
      x-access: viewer
      summary: Make an address at which any page can frame this board, for two hours or until the caller's login ends
      requestBody:
        content: {application/json: {schema: {type: object, properties: {view: *view}}}}
      responses:
        "200":
          description: The address, which is not shown again
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [url, expiry], properties: {url: *text, expiry: *time}}
        default: *error
  /api/v1/tensorboards/{id}/snapshots:
    parameters: *id
    post:
      x-access: editor
      summary: Begin to copy what the board shows into a new board, in the same workspace
      description: The snapshot is complete once `GET /api/v1/uploads/{id}` says that it is `frozen`.
      requestBody:
        content: {application/json: {schema: {type: object, properties: {name: *text}}}}
      responses: &upload
        "200":
          description: The upload or the snapshot
          content: {application/json: {schema: &uploadObject {$ref: "#/components/schemas/Upload"}}}
        default: *error
  /api/v1/uploads:
    post:
      x-access: editor
      summary: Find or begin the caller's upload of that name or, without a name, from that origin
      description: An upload has the ID of its board. Other boards name it as the source `upload://NAME`.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                name: *text
                origin: {type: string, description: "The machine and the folder, as `HOST:PATH`."}
                workspaceId: *integer
                workspace: *text
      responses: *upload
    get:
      x-access: user
      summary: List the caller's uploads and snapshots, newest first
      parameters: [{name: all, in: query, description: Also those that the caller may only see., schema: {type: boolean}}, *offset, *limit]
      responses:
        "200":
          description: With the bytes that the caller's own take
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [uploads, pagination, enabled, usedBytes, quotaBytes]
                properties:
                  uploads: {type: array, items: *uploadObject}
                  pagination: *pagination
                  enabled: {type: boolean}
                  usedBytes: *integer
                  quotaBytes: {type: [integer, "null"]}
        default: *error
  /api/v1/uploads/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: An upload's or a snapshot's state and size
      responses: *upload
    delete:
      x-access: editor
      summary: Delete the files and their board; for the owner, or an admin of the workspace
      responses: *done
  /api/v1/uploads/{id}/files:
    parameters: *id
    get:
      x-access: editor
      summary: What is stored of each file, for 10,000 paths at a time in the order of their bytes
      parameters: [{name: after, in: query, description: The last path of the page before., schema: *text}]
      responses: &storedFiles
        "200":
          description: The files. In the answer to a batch, there is one for each piece
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [files]
                properties:
                  hasMore: {type: boolean}
                  files:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [path, size, crc32, partialSize, partialCrc32]
                      properties:
                        path: *text
                        size: *integer
                        crc32: {type: integer, description: The checksum that gzip and zlib use.}
                        partialSize: {type: integer, description: How much has come of a whole file's next version.}
                        partialCrc32: *integer
                        stored: {type: boolean, description: The piece is durable. If it is not and there is no refusal, it did not continue the file.}
                        refusal: *text
        default: *error
    post:
      x-access: editor
      summary: Store a batch of pieces of files
      description: >-
        The body is one line of JSON, `{"pieces": [...]}`, and then each piece in gzip's format. A piece has a `path`, its
        `offset` and `size` in the file, its `packedSize`, and the `crc32` of the file's bytes before it. It is stored only
        if that offset and checksum are those of the stored file, so a batch can be sent again. An event file grows by such
        pieces, and one with `replace` begins it afresh. Any other file gives its whole size as `total`, comes in pieces of
        8 MiB that continue its partial version, and takes the old version's place with the last of them. A batch has up
        to 256 pieces of different files, which unpack to 8 MiB at most.
      requestBody:
        content: {application/octet-stream: {schema: {type: string, format: binary}}}
      responses: *storedFiles
  /api/v1/uploads/{id}/finish:
    parameters: *id
    post:
      x-access: editor
      summary: Have the board's next answers wait for all that is stored; more may be sent later
      responses: *upload
  /api/v1/tensorboards/{id}/sources:
    parameters: *id
    get:
      x-access: viewer
      summary: What the board found in each source
      responses: &sources
        "200":
          description: In the order of the board's sources
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sources]
                properties:
                  sourceWarnings: *texts
                  notes: *texts
                  sources: *statuses
        default: *error
    post:
      x-access: editor
      summary: Add sources; one that is there already takes the new name and patterns
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                sources: *sourceList
                experimentIds: *integers
                trialIds: *integers
                top: *top
                include: *patterns
                exclude: *patterns
      responses: *sources
    delete:
      x-access: editor
      summary: Remove sources, but not the last
      parameters:
        - {name: source, in: query, required: true, description: "Names, URIs or experiments' IDs.", schema: *texts}
      responses: *sources

  /api/v1/places:
    get:
      x-access: user
      summary: The folders, store prefixes and pools that the caller may name, in a workspace or privately
      parameters: [&workspaceId {name: workspaceId, in: query, schema: *integer}]
      responses:
        "200":
          description: Them
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [places, pools]
                properties:
                  places: *texts
                  pools: *texts
        default: *error
  /api/v1/folders:
    get:
      x-access: user
      summary: The folders in such a place, or below one
      parameters:
        - {name: uri, in: query, required: true, schema: *text}
        - {name: beginning, in: query, description: Only names that begin with this., schema: *text}
        - *workspaceId
      responses:
        "200":
          description: The first 500 by name
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [folders, hasEventFiles, partial, problem]
                properties:
                  folders: *texts
                  hasEventFiles: *flag
                  partial: *flag
                  problem: {type: string, description: Why it could not be listed.}
        default: *error

  /api/v1/experiments:
    post:
      x-access: editor
      summary: Register an experiment
      requestBody: &experimentRequest
        content:
          application/json:
            schema:
              type: object
              required: [config]
              properties:
                config: {type: [string, object], description: "Determined's experiment config, as YAML text or a map."}
                unmanaged: {const: true}
                workspaceId: {type: integer, description: "Or `workspace` in the config, by name."}
      responses: &oneExperiment
        "200":
          description: The experiment
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [experiment, config]
                properties:
                  experiment: &experiment {$ref: "#/components/schemas/Experiment"}
                  config: *object
        default: *error
    get:
      x-access: user
      summary: List experiments
      parameters:
        - {name: users, in: query, schema: *texts}
        - {name: labels, in: query, schema: *texts}
        - {name: name, in: query, schema: *text}
        - {name: workspaceId, in: query, schema: *integer}
        - &orderBy {name: orderBy, in: query, schema: {enum: [asc, desc]}}
        - {name: archived, in: query, description: None is., schema: *flag}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [experiments, pagination]
                properties:
                  experiments: {type: array, items: *experiment}
                  pagination: *pagination
        default: *error
  /api/v1/experiments/by-external-id/{path}:
    parameters: [&path {name: path, in: path, required: true, description: May hold slashes., schema: *text}]
    put:
      x-access: editor
      summary: Get the caller's experiment with this ID of their own, or register it
      requestBody: *experimentRequest
      responses: *oneExperiment
  /api/v1/experiments/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: Get an experiment
      responses: *oneExperiment
    patch:
      x-access: editor
      summary: Change an experiment's name, description or labels; boards show its runs under the new name
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {name: *text, description: *text, labels: *texts}
      responses: *oneExperiment
    delete:
      x-access: manager
      summary: Delete an experiment with its trials and jobs, and the boards that show nothing else; its owner may too
      description: It is refused while one of its jobs or scripts is running. No file is deleted.
      responses: &deleted
        "200":
          description: What else was deleted, and what stays
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [deletedBoards, keptPaths]
                properties:
                  deletedBoards: {type: array, items: *text, description: The names of those that the caller could see.}
                  keptPaths: {type: array, items: *text, description: Up to 100 folders and prefixes that may hold its files.}
        default: *error
  /api/v1/experiments/{id}/trials:
    parameters: *id
    get:
      x-access: viewer
      summary: List an experiment's trials, oldest first unless sorted
      parameters:
        - {name: sort, in: query, description: "id, name, state, steps, hparams.NAME or metrics.NAME.", schema: *text}
        - *orderBy
        - {name: metricNames, in: query, description: Also name the metrics of all its trials., schema: *flag}
        - {name: curve, in: query, description: A metric whose outline each trial gets., schema: *text}
        - *offset
        - *limit
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [trials, pagination]
                properties:
                  metricNames: *texts
                  metrics:
                    type: array
                    description: The same metrics, the most prominent first.
                    items: {type: object, additionalProperties: false, properties: {name: *text, higherIsBetter: *flag}}
                  trials: {type: array, items: &trial {$ref: "#/components/schemas/Trial"}}
                  pagination: *pagination
        default: *error
  /api/v1/experiments/{id}/refresh:
    parameters: *id
    post:
      x-access: viewer
      summary: Have the summaries of the trials' event files brought up to date
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                wait: {type: [string, number], description: "Up to 20 s, which is the default. With 0, nothing is read if that was done lately."}
      responses:
        "200":
          description: The reading goes on if it is not done
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [done, warnings], properties: {done: *flag, warnings: *texts}}
        default: *error
  /api/v1/experiments/import:
    post:
      x-access: editor
      summary: Make a trial of each run under a source that has none yet
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [source]
              properties:
                experiment: {type: string, description: A name. The experiment is created if the caller can add to none of that name.}
                experimentId: *integer
                workspace: *text
                workspaceId: *integer
                source: {oneOf: [*text, *source]}
      responses:
        "200":
          description: If it is not done after 20 s, send the same request again to wait on
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [done]
                properties:
                  done: *flag
                  experiment: *experiment
                  added: *integer
                  known: {type: integer, description: The runs that were trials already.}
                  warnings: *texts
        default: *error
  /api/v1/experiments/{id}/tensorboard-files:
    parameters: *id
    delete:
      x-access: editor
      summary: Delete the experiment's folder of event files; reported metrics are kept
      responses: *done
  /api/v1/experiments/{id}/tensorboard:
    parameters: *id
    post:
      x-access: viewer
      summary: Start, wake or find the experiment's one board, which is its owner's
      responses: *started
  /experiments/{id}/tensorboard:
    parameters: *id
    get:
      x-access: viewer
      summary: The same, as a link for a browser
      responses:
        "303": {description: To the board}
        default: *error

  /api/v1/jobs:
    post:
      x-access: editor
      summary: Submit a training job, as a trial of an experiment
      parameters: [*idempotencyKey]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/JobRequest"}}}
      responses: &oneJob
        "200":
          description: The job
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [job]
                properties:
                  job: &job {$ref: "#/components/schemas/Job"}
        default: *error
    get:
      x-access: user
      summary: List the jobs that the caller may see, newest first
      parameters:
        - {name: users, in: query, schema: *texts}
        - {name: experimentId, in: query, schema: *integer}
        - {name: workspaceId, in: query, schema: *integer}
        - {name: status, in: query, schema: {enum: [live, ended, queued, running, succeeded, failed, cancelled]}}
        - {name: search, in: query, description: "A part of the ID, name, owner or experiment's name.", schema: *text}
        - *offset
        - *limit
        - *follow
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [jobs, pagination, enabled]
                properties:
                  jobs: {type: array, items: *job}
                  pagination: *pagination
                  enabled: {type: boolean, description: Whether the master takes jobs.}
        default: *error
  /api/v1/jobs/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: Get a job; its log is that of the task with its ID
      parameters: [*follow]
      responses: *oneJob
    delete:
      x-access: editor
      summary: Forget an ended job and its log; its trial and its files are kept
      responses: *done
  /api/v1/jobs/{id}/cancel:
    parameters: *id
    post:
      x-access: editor
      summary: End a job; one that has ended stays as it is
      responses: *oneJob
  /api/v1/jobs/{id}/captures:
    parameters: *id
    post:
      x-access: editor
      summary: Trace a running job's next steps; the reply does not wait for them
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                steps: {type: integer, minimum: 1, maximum: 200, default: 5}
                duration: {type: [string, number], description: "In place of `steps`, such as `2s`; at most 30 s."}
                startStep: {type: integer, minimum: 1, description: Begin once this many steps are done.}
                ranks: {type: array, items: *integer, description: "All that still run, unless given."}
                shapes: {type: boolean}
                stacks: {type: boolean}
                timeout: {type: [string, number], description: "10m, or 6h with `startStep`; at most 24h."}
      responses: &oneCapture
        "200":
          description: The capture
          content:
            application/json:
              schema: {type: object, required: [capture], properties: {capture: &capture {$ref: "#/components/schemas/Capture"}}}
        default: *error
    get:
      x-access: viewer
      summary: List a job's captures, oldest first
      parameters: [*follow]
      responses:
        "200":
          description: All of them
          content: {application/json: {schema: {type: object, required: [captures], properties: {captures: {type: array, items: *capture}}}}}
        default: *error
  /api/v1/jobs/{id}/captures/{capture}:
    parameters: &captureId [&jobId {name: id, in: path, required: true, schema: *text}, {name: capture, in: path, required: true, schema: *integer}]
    get:
      x-access: viewer
      summary: Get a capture
      parameters: [*follow]
      responses: *oneCapture
  /api/v1/jobs/{id}/captures/{capture}/cancel:
    parameters: *captureId
    post:
      x-access: editor
      summary: Give up a capture; the ranks that have finished keep their traces
      responses: *oneCapture
  /api/v1/jobs/{id}/traces/{path}:
    parameters: [*jobId, *path]
    get:
      x-access: viewer
      summary: Download a trace, by the `path` that its capture gives
      responses:
        "200": {description: "Chrome's trace format, compressed", content: {application/gzip: {}}}
        default: *error
  /api/v1/jobs/{id}/monitor:
    parameters: *id
    get:
      x-access: viewer
      summary: The latest measures of a monitored job's running ranks
      responses: &monitor
        "200":
          description: Whether it is monitored, and the measures
          content: {application/json: {schema: {$ref: "#/components/schemas/Monitor"}}}
        default: *error
    put:
      x-access: editor
      summary: Turn a job's monitoring on or off
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [enabled], properties: {enabled: {type: boolean}}}
      responses: *monitor

  /v1/projects/{project}/locations/{location}/tensorboards:
    parameters: &parent
      - &project {name: project, in: path, required: true, schema: *text}
      - &location {name: location, in: path, required: true, schema: *text}
    post:
      x-access: editor
      summary: Vertex AI's; a tensorboard is an experiment here
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/VertexTensorboard"}}}}
      responses: &operation
        "200":
          description: An operation that is done
          content: {application/json: {schema: {$ref: "#/components/schemas/VertexOperation"}}}
        default: &googleError {$ref: "#/components/responses/GoogleError"}
    get:
      x-access: user
      summary: List the experiments that the caller may see, whatever the project and location
      parameters: &paging
        - {name: filter, in: query, description: "Comparisons joined by AND.", schema: *text}
        - {name: orderBy, in: query, schema: *text}
        - {name: pageSize, in: query, description: "100 unless given, and at most 1000.", schema: *integer}
        - {name: pageToken, in: query, schema: *text}
      responses:
        "200":
          description: One page
          content: {application/json: {schema: {type: object, properties: {tensorboards: {type: array, items: {$ref: "#/components/schemas/VertexTensorboard"}}, nextPageToken: *text}}}}
        default: *googleError
  /v1/projects/{project}/locations/{location}/tensorboards/{id}:
    parameters: &named [*project, *location, &namedId {name: id, in: path, required: true, schema: *text}]
    get:
      x-access: viewer
      summary: Get a tensorboard
      responses:
        "200":
          description: It
          content: {application/json: {schema: {$ref: "#/components/schemas/VertexTensorboard"}}}
        default: *googleError
    delete:
      x-access: manager
      summary: Delete it with its trials and ended jobs, as its owner or its workspace's admin; files are kept
      responses: *operation
  /v1/projects/{project}/locations/{location}/tensorboards/{id}/operations/{item}:
    parameters: &namedItem [*project, *location, *namedId, {name: item, in: path, required: true, schema: *text}]
    get:
      x-access: viewer
      summary: The operation that made a tensorboard
      responses: *operation
  /v1/projects/{project}/locations/{location}/operations/{id}:
    parameters: *named
    get:
      x-access: user
      summary: The operation that deleted something
      responses: *operation
  /v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments:
    parameters: *named
    post:
      x-access: editor
      summary: Add an experiment to a tensorboard; it is a trial here
      parameters: [{name: tensorboardExperimentId, in: query, required: true, schema: *text}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/VertexExperiment"}}}}
      responses: &vertexExperiment
        "200":
          description: It
          content: {application/json: {schema: {$ref: "#/components/schemas/VertexExperiment"}}}
        default: *googleError
    get:
      x-access: viewer
      summary: List them; a job's has the job's ID
      parameters: *paging
      responses:
        "200":
          description: One page
          content: {application/json: {schema: {type: object, properties: {tensorboardExperiments: {type: array, items: {$ref: "#/components/schemas/VertexExperiment"}}, nextPageToken: *text}}}}
        default: *googleError
  /v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments/{item}:
    parameters: *namedItem
    get:
      x-access: viewer
      summary: Get one
      responses: *vertexExperiment
    delete:
      x-access: editor
      summary: Delete one, with its job if that has ended
      responses: *operation
  /v1/projects/{project}/locations/{location}/tensorboards/{id}/experiments/{item}/runs:
    parameters: *namedItem
    get:
      x-access: viewer
      summary: Always empty; runs are read from the board
      responses: &googleDone
        "200":
          description: Nothing
          content: {application/json: {schema: {type: object, additionalProperties: false}}}
        default: *googleError
  /v1/projects/{project}/locations/{location}/customJobs:
    parameters: *parent
    post:
      x-access: editor
      summary: Submit a custom job
      parameters: [*idempotencyKey]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/VertexCustomJob"}}}}
      responses: &customJob
        "200":
          description: It
          content: {application/json: {schema: {$ref: "#/components/schemas/VertexCustomJob"}}}
        default: *googleError
    get:
      x-access: user
      summary: List the custom jobs of this project and location
      parameters: *paging
      responses:
        "200":
          description: One page
          content: {application/json: {schema: {type: object, properties: {customJobs: {type: array, items: {$ref: "#/components/schemas/VertexCustomJob"}}, nextPageToken: *text}}}}
        default: *googleError
  /v1/projects/{project}/locations/{location}/customJobs/{id}:
    parameters: *named
    get:
      x-access: viewer
      summary: Get one
      responses: *customJob
    delete:
      x-access: editor
      summary: Forget one that has ended
      responses: *operation
  /v1/projects/{project}/locations/{location}/customJobs/{id}:cancel:
    parameters: *named
    post:
      x-access: editor
      summary: End one
      responses: *googleDone
  /v1/projects/{project}/locations/{location}/trainingPipelines:
    parameters: *parent
    post:
      x-access: editor
      summary: Submit a training pipeline
      parameters: [*idempotencyKey]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/VertexTrainingPipeline"}}}}
      responses: &pipeline
        "200":
          description: It
          content: {application/json: {schema: {$ref: "#/components/schemas/VertexTrainingPipeline"}}}
        default: *googleError
    get:
      x-access: user
      summary: List the training pipelines of this project and location
      parameters: *paging
      responses:
        "200":
          description: One page
          content: {application/json: {schema: {type: object, properties: {trainingPipelines: {type: array, items: {$ref: "#/components/schemas/VertexTrainingPipeline"}}, nextPageToken: *text}}}}
        default: *googleError
  /v1/projects/{project}/locations/{location}/trainingPipelines/{id}:
    parameters: *named
    get:
      x-access: viewer
      summary: Get one
      responses: *pipeline
    delete:
      x-access: editor
      summary: Forget one that has ended
      responses: *operation
  /v1/projects/{project}/locations/{location}/trainingPipelines/{id}:cancel:
    parameters: *named
    post:
      x-access: editor
      summary: End one
      responses: *googleDone

  /api/v1/trials:
    post:
      x-access: editor
      summary: Add a trial to an experiment
      requestBody:
        content: {application/json: {schema: &trialRequest {$ref: "#/components/schemas/TrialRequest"}}}
      responses: &oneTrial
        "200":
          description: The trial
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [trial]
                properties:
                  trial: *trial
                  sourceWarnings: {type: array, items: *text, description: Why no agent can read the logs of a new trial yet.}
        default: *error
    put:
      x-access: editor
      summary: Get the experiment's trial with this ID of the caller's own, or add it
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [createTrialRequest, externalTrialId]
              properties:
                createTrialRequest: *trialRequest
                externalTrialId: *text
      responses: *oneTrial
  /api/v1/trials/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: Get a trial
      responses: *oneTrial
    patch:
      x-access: editor
      summary: Set a trial's name or state; a call with neither is a heartbeat
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                state: &trialState {enum: [STATE_RUNNING, STATE_COMPLETED, STATE_ERROR, STATE_CANCELED]}
                name: *text
      responses: *oneTrial
    delete:
      x-access: editor
      summary: Delete a trial with its job, and the boards that show nothing else
      description: It is refused while its job or its script is running. No file is deleted.
      responses: *deleted
  /api/v1/trials/{id}/workloads:
    parameters: *id
    get:
      x-access: viewer
      summary: A trial's reported training and validation metrics by step, as `det` reads them, up to 1,000 at a time
      parameters: [*offset, *limit]
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [workloads, pagination]
                properties:
                  workloads:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      properties:
                        training: &workload
                          type: object
                          additionalProperties: false
                          required: [totalBatches, numInputs, metrics]
                          properties:
                            totalBatches: *integer
                            numInputs: {const: 0}
                            endTime: *time
                            metrics: {type: object, required: [avgMetrics], properties: {avgMetrics: {type: object}}}
                        validation: *workload
                  pagination: *pagination
        default: *error
  /api/v1/trials/{id}/start:
    parameters: *id
    post:
      x-access: editor
      summary: Begin a run of a trial, the first or a resumed one
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                resume: *flag
      responses:
        "200":
          description: The run, and the last checkpoint that was reported
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [trialRunId, stepsCompleted]
                properties:
                  trialRunId: *integer
                  stepsCompleted: *integer
                  latestCheckpoint: {type: [string, "null"]}
        default: *error
  /api/v1/trials/{id}/metrics:
    parameters: *id
    post:
      x-access: editor
      summary: Report metrics; see reference/charts.md for their names and steps
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [metrics]
              properties:
                group: {type: string, default: training}
                metrics:
                  type: object
                  required: [stepsCompleted, metrics]
                  properties:
                    trialRunId: *integer
                    stepsCompleted: *integer
                    reportTime: &optionalTime {type: [string, "null"], format: date-time}
                    metrics:
                      type: object
                      properties: {avgMetrics: *object, batchMetrics: {type: array, items: *object}}
      responses: *done
  /api/v1/trials/{id}/progress:
    parameters: *id
    post:
      x-access: editor
      summary: Report how far a trial has come
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                progress: {type: number, minimum: 0, maximum: 1}
      responses: *done
  /api/v1/trials/{id}/runner/metadata:
    parameters: *id
    post:
      x-access: editor
      summary: A script's status; it counts as a heartbeat and is not kept
      responses: *done
  /api/v1/trials/{id}/logs:
    parameters: *id
    get:
      x-access: viewer
      summary: What a detached script printed, one JSON object to a line
      parameters: [&order {name: orderBy, in: query, schema: {enum: [ORDER_BY_ASC, ORDER_BY_DESC]}}, *limit]
      responses:
        "200":
          description: The schema is that of each line
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [result]
                properties:
                  result:
                    type: object
                    additionalProperties: false
                    properties: {id: *text, trialId: *integer, rankId: *integer, timestamp: *time, level: *text, message: *text}
        default: *error
  /task-logs:
    post:
      x-access: editor
      summary: Add lines to trials' logs
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items: {type: object, required: [task_id], properties: {task_id: *text, rank: *text, log: *text}}
      responses: *done
  /api/v1/runs/start:
    post:
      x-access: editor
      summary: Say where a trial's run writes its event files
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [runId]
              properties:
                runId: {type: integer, description: The trial's ID.}
                checkpointStorage: *object
      responses: *done
  /api/v1/runs/{id}/metadata:
    parameters: *id
    get:
      x-access: viewer
      summary: Get a trial's metadata
      responses: &metadata
        "200":
          description: The metadata
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [metadata]
                properties:
                  metadata: *object
        default: *error
    post:
      x-access: editor
      summary: Replace a trial's metadata
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                metadata: *object
      responses: *metadata
  /api/v1/checkpoints:
    post:
      x-access: editor
      summary: Report a checkpoint; only the latest one's ID and step are kept, for resuming
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [taskId, uuid]
              properties:
                taskId: *text
                uuid: *text
                metadata: {type: object, properties: {steps_completed: *integer}}
      responses: *done

  /api/v1/tasks:
    get:
      x-access: user
      summary: The allocations that have not ended
      responses:
        "200":
          description: By allocation ID
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [allocationIdToSummary]
                properties:
                  allocationIdToSummary:
                    type: object
                    additionalProperties:
                      type: object
                      additionalProperties: false
                      properties:
                        taskId: *text
                        allocationId: *text
                        name: *text
                        registeredTime: *time
                        resourcePool: *text
                        slotsNeeded: *integer
                        schedulerType: *text
                        priority: *integer
                        resources: {type: array, items: {type: object, required: [agentDevices]}}
        default: *error
  /api/v1/tasks/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: A board's task, with every allocation, newest first
      responses:
        "200":
          description: The task
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [task]
                properties:
                  task:
                    type: object
                    additionalProperties: false
                    required: [taskId, taskType, startTime, endTime, allocations]
                    properties:
                      taskId: *text
                      taskType: {enum: [TASK_TYPE_TENSORBOARD, TASK_TYPE_TRIAL], description: The second is a job.}
                      startTime: *time
                      endTime: *optionalTime
                      allocations: {type: array, items: {$ref: "#/components/schemas/Allocation"}}
        default: *error
  /api/v1/tasks/{id}/logs:
    parameters: *id
    get:
      x-access: viewer
      summary: A task's log, as a chunked stream of one JSON object to a line
      parameters:
        - {name: follow, in: query, description: Go on until the task ends or sleeps., schema: *flag}
        - *order
        - {name: tail, in: query, description: Begin this many lines before the end., schema: *integer}
        - *offset
        - *limit
        - {name: agentIds, in: query, schema: *texts}
        - {name: rankIds, in: query, description: Ranks of a job., schema: *integers}
        - {name: containerIds, in: query, description: Allocation IDs., schema: *texts}
        - {name: sources, in: query, schema: {type: array, items: &logSource {enum: [master, agent]}}}
        - {name: levels, in: query, schema: {type: array, items: &level {enum: [LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR]}}}
        - {name: timestampBefore, in: query, schema: *time}
        - {name: timestampAfter, in: query, schema: *time}
      responses:
        "200":
          description: The schema is that of each line
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [result]
                properties:
                  result:
                    type: object
                    additionalProperties: false
                    required: [id, taskId, timestamp, level, log, message]
                    properties:
                      id: *text
                      taskId: *text
                      allocationId: *text
                      agentId: *text
                      rankId: {type: integer, description: For what a job's rank or its agent said.}
                      source: *logSource
                      timestamp: *time
                      level: *level
                      log: *text
                      message: {type: string, description: "`log` with its time, source and level in front."}
        default: *error

  /api/v1/agents:
    get:
      x-access: user
      summary: List agents, connected or not
      parameters: [*follow, *offset, *limit]
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [agents]
                properties:
                  agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
                  pagination: *pagination
        default: *error
  /api/v1/agents/{id}:
    parameters: *id
    delete:
      x-access: admin
      summary: Forget a disconnected agent and its key
      responses: *done
  /api/v1/agents/{id}/enable:
    parameters: *id
    post:
      x-access: admin
      summary: Let an agent take boards again
      responses: *done
  /api/v1/agents/{id}/disable:
    parameters: *id
    post:
      x-access: admin
      summary: Give an agent no new boards, and put those that it has to sleep
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                drain: {type: boolean, description: "Move its boards as other agents have room, where disabling puts them to sleep."}
      responses: *done
  /agent-feed:
    post:
      x-access: agent
      summary: An experiment's trials and metrics, for the agent that runs a board on it, by that agent's key
      security: []
      responses:
        "200": {description: See architecture.md, content: {application/octet-stream: {}}}
        default: *error
  /agent-visibility:
    post:
      x-access: agent
      summary: Which folders a board may show, for the agent that runs it, by that agent's key
      security: []
      responses:
        "200": {description: See architecture.md, content: {application/json: {}}}
        default: *error
  /agent-batch:
    post:
      x-access: agent
      summary: The bytes of a batch, for the agent that has been told to store it, by that agent's key
      security: []
      responses:
        "200": {description: See architecture.md, content: {application/octet-stream: {}}}
        default: *error
  /agent-tunnel:
    get:
      x-access: open
      summary: The WebSocket within which an agent speaks TLS to the other routes for agents
      security: []
      responses:
        "101": {description: The tunnel is open}
        default: *error
  /agent-proof:
    get:
      x-access: agent
      summary: Shows a new agent that this is its cluster, as architecture.md describes
      security: []
      responses:
        "200": {description: The proof is in the header Tbhub-Proof}
        default: *error
  /ca.crt:
    get:
      x-access: open
      summary: The certificate of the cluster's own authority
      security: []
      responses:
        "200": {description: It is in PEM, content: {application/x-pem-file: {}}}
        default: *error
  /agent-link:
    get:
      x-access: agent
      summary: The agents' WebSocket, described in architecture.md
      security: []
      responses:
        "101": {description: The connection is open}
        default: *error
  /api/v1/workspaces:
    get:
      x-access: user
      summary: List the caller's workspaces
      parameters: [{name: nameCaseSensitive, in: query, schema: *text}, *offset, *limit]
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [workspaces, pagination]
                properties:
                  workspaces: {type: array, items: &workspace {$ref: "#/components/schemas/Workspace"}}
                  pagination: *pagination
        default: *error
    post:
      x-access: admin
      summary: Add a workspace
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: *text
                quota: *quota
      responses: &oneWorkspace
        "200":
          description: The workspace
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [workspace], properties: {workspace: *workspace, namespaceBindings: {type: object, description: Empty; `det` needs it.}}}
        default: *error
  /api/v1/workspaces/{id}:
    parameters: *id
    get:
      x-access: viewer
      summary: Get a workspace
      responses: *oneWorkspace
    patch:
      x-access: admin
      summary: Replace a workspace's quota
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                quota: *quota
      responses: *oneWorkspace
    delete:
      x-access: admin
      summary: Delete a workspace that holds no boards and no experiments
      responses: *done
  /api/v1/workspaces/{id}/members:
    parameters: *id
    get:
      x-access: viewer
      summary: List a workspace's members
      responses: &members
        "200":
          description: The members
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [members]
                properties:
                  members: {type: array, items: {$ref: "#/components/schemas/Member"}}
        default: *error
  /api/v1/workspaces/{id}/members/{item}:
    parameters: *item
    put:
      x-access: manager
      summary: Give the user of that name a role
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [role]
              properties:
                role: &role {enum: [viewer, editor, admin]}
      responses: *members
    delete:
      x-access: manager
      summary: Remove the user of that name; their groups may bring them back at their next sign-on
      responses: *members
  /api/v1/quotas:
    get:
      x-access: user
      summary: The quotas of the caller and their workspaces, with what is used; for an admin, all
      responses:
        "200":
          description: The quotas
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [quotas]
                properties:
                  quotas: {type: array, items: {$ref: "#/components/schemas/QuotaUse"}}
        default: *error
  /api/v1/audit:
    get:
      x-access: admin
      summary: The audit trail, newest first
      parameters:
        - {name: actor, in: query, schema: *text}
        - {name: action, in: query, description: The beginning of an action., schema: *text}
        - {name: beforeId, in: query, schema: *integer}
        - {name: format, in: query, schema: {enum: [json, csv]}}
        - *offset
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 10000}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [entries, pagination]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
                  pagination: *pagination
            text/csv: {}
        default: *error

  /proxy/{id}/{path}:
    parameters: [{name: id, in: path, required: true, schema: *text}, *path]
    get:
      x-access: guest
      summary: The board's TensorBoard, for any method and any path below
      description: >-
        A request wakes a sleeping board. While it starts, a navigation to its page gets a progress page, and any
        other request is held for up to two minutes. Paths under `_tbhub/` are the master's, for its scripts
        in the page; a request for `_tbhub/heartbeat` counts as activity and is held for 0.4 s at most.
      responses:
        "303": {description: "A navigation goes to the login page, or with `proxy.board_domain` to the board's own host"}
        "308": {description: The slash after the ID was missing}
        "401": *error
        "404": *error
        "410": {$ref: "#/components/responses/Error", description: "The board was killed, has failed or has expired"}
        "429": {$ref: "#/components/responses/Error", description: A quota keeps it from waking}
        default: {description: What TensorBoard answered}
  /font-roboto/{path}:
    parameters: [*path]
    get:
      x-access: open
      summary: Sends TensorBoard's requests for fonts to the board that the Referer names
      security: []
      responses:
        "307": {description: To the board}
        default: *error
  /det/interactive/{path}:
    parameters: [*path]
    get:
      x-access: open
      summary: Where `det` sends the browser; the path begins with a board's ID
      security: []
      responses:
        "303": {description: To the board}
  /:
    get:
      x-access: user
      summary: The web UI
      responses: &page
        "200": {description: The page, content: {text/html: {}}}
        "303": {description: To the login page or onward from it}
        default: *error
  /ui:
    get:
      x-access: user
      summary: The same
      responses: *page
  /ui/boards/{id}/runs:
    parameters: *id
    get:
      x-access: guest
      summary: The web UI's table and charts of a board's runs
      responses: *page
  /ui/{path}:
    parameters: [*path]
    get:
      x-access: user
      summary: The web UI's other views
      responses: *page
  /login:
    parameters:
      - {name: redirect, in: query, description: A path on this master to go on to., schema: *text}
    get:
      x-access: open
      summary: The login page
      security: []
      parameters: [{name: ticket, in: query, schema: *text}]
      responses: *page
    post:
      x-access: open
      summary: The login page's form
      security: []
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {username: *text, password: *text}}
      responses:
        "303": {description: Logged in}
        default: &formRefused
          description: The page again with the cause, or an error if the form cannot be read
          content: {text/html: {}, application/json: {}}
  /logout:
    post:
      x-access: user
      summary: End the browser's session
      responses: *page
  /oidc/sso:
    get:
      x-access: open
      summary: Begin single sign-on
      security: []
      parameters: [{name: redirect, in: query, schema: *text}]
      responses: &onward
        "303": {description: Onward}
        default: *error
  /oidc/callback:
    get:
      x-access: open
      summary: Where the identity provider sends the browser back
      security: []
      responses: *onward
  /device:
    get:
      x-access: user
      summary: The page that asks for a terminal's code
      responses: *page
    post:
      x-access: user
      summary: That page's form
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {code: *text}}
      responses:
        "200": {description: The terminal is logged in, content: {text/html: {}}}
        default: *formRefused
  /share:
    get:
      x-access: open
      summary: A share link, which leads to its board and passes on the rest of its query
      security: []
      parameters: &shareKey [{name: board, in: query, schema: *text}, {name: key, in: query, schema: *text}]
      responses: *onward
  /share/runs:
    get:
      x-access: open
      summary: The same, for the board's page of runs
      security: []
      parameters: *shareKey
      responses: *onward
  /share/frame:
    get:
      x-access: open
      summary: Where a share link leads in a frame; it goes on to the board under `/embed`
      security: []
      parameters: *shareKey
      responses: *onward
  /embed/{id}/{path}:
    parameters: [{name: id, in: path, required: true, schema: *text}, *path]
    get:
      x-access: open
      summary: The board's TensorBoard for a frame, as under `/proxy`; the path begins with the ticket that admits it
      security: []
      responses:
        "200": {description: "What the board answers, sandboxed"}
        default: *error
  /python/{name}:
    parameters: [{name: name, in: path, required: true, schema: *text}]
    get:
      x-access: open
      summary: The wheel of the Python package
      security: []
      responses:
        "200": {description: The file, content: {application/zip: {}}}
        default: *error
  /static/{path}:
    parameters: [*path]
    get:
      x-access: open
      summary: The style sheets and scripts of tbhub's own pages, as `EDITION/NAME`
      security: []
      responses:
        "200": {description: The file, content: {text/css: {}, text/javascript: {}}}
        default: *error
  /static/tensorboard/{path}:
    parameters: [*path]
    get:
      x-access: open
      summary: A script or font of TensorBoard's, as `HASH/NAME`, once a board's page has asked for it
      security: []
      responses:
        "200": {description: The file, content: {text/javascript: {}, font/woff2: {}}}
        default: *error

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    cookie: {type: apiKey, in: cookie, name: auth}
  responses:
    Error:
      description: A refusal or a failure, with its cause
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error:
                type: object
                additionalProperties: false
                required: [code, reason, error]
                properties:
                  code: {type: integer, description: The gRPC status code.}
                  reason: {type: string, description: The code's name.}
                  error: {type: string, minLength: 1}
                  requestId: {type: string, description: "As in the X-Request-Id header, and in the master's log."}
                  field: {type: string, description: The part of a launch or an experiment that is at fault.}
    GoogleError:
      description: The same in Google's shape, on the routes under /v1
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error:
                type: object
                additionalProperties: false
                required: [code, message, status]
                properties: {code: {type: integer, description: The HTTP status.}, message: *text, status: *text}
  schemas:
    Pagination:
      type: object
      additionalProperties: false
      required: [endIndex, total]
      properties: {startIndex: *integer, endIndex: *integer, total: *integer}
    User:
      type: object
      additionalProperties: false
      required: [id, username, admin, active]
      properties:
        id: *integer
        username: *text
        displayName: *text
        admin: *flag
        active: *flag
        remote: *remote
        # These three only for admins and the user.
        shortName: *shortName
        agentUserGroup: *account
        quota: *quota
    UnixAccount:
      type: object
      additionalProperties: false
      properties:
        agentUser: *text
        agentGroup: *text
        agentUid: *integer
        agentGid: *integer
    Quota:
      type: object
      additionalProperties: false
      properties:
        boards: {type: [integer, "null"], description: "Live boards. Null follows the master's config."}
        memory: {type: [integer, string, "null"], description: The sum of their limits.}
    QuotaUse:
      type: object
      additionalProperties: false
      required: [kind, id, name, limit, used]
      properties:
        kind: {enum: [user, workspace]}
        id: *integer
        name: *text
        limit: *quota
        used: *quota
    Token:
      type: object
      additionalProperties: false
      required: [id, userId, username, description, createdAt, expiry, tokenType, revoked]
      properties:
        id: *integer
        userId: *integer
        username: *text
        description: *text
        createdAt: *time
        expiry: *time
        tokenType: *text
        revoked: *flag
    Share:
      type: object
      additionalProperties: false
      required: [id, tensorboardId, username, description, createdAt, expiry]
      properties:
        id: *integer
        tensorboardId: *text
        username: *text
        description: *text
        createdAt: *time
        expiry: *optionalTime
    Upload:
      type: object
      additionalProperties: false
      required: [tensorboard, state, message, bytes, totalBytes, files, updateTime]
      properties:
        tensorboard: *board
        state: {enum: [open, copying, frozen, failed, deleting], description: "A snapshot is copying, and then frozen or failed."}
        message: {type: string, description: "Why a snapshot has failed, or what it lacks."}
        bytes: *integer
        totalBytes: {type: integer, description: "What a snapshot will have, or 0 until that is known."}
        files: *integer
        updateTime: *time
    Member:
      type: object
      additionalProperties: false
      required: [userId, username, role, roleFromGroups]
      properties:
        userId: *integer
        username: *text
        role: *role
        roleFromGroups: {enum: ["", viewer, editor, admin]}
    AuditEntry:
      type: object
      additionalProperties: false
      required: [id, time, actor, address, action, target, detail]
      properties:
        id: *integer
        time: *time
        actor: *text
        address: *text
        action: *text
        target: *text
        detail: *text
    Source:
      type: object
      additionalProperties: false
      required: [uri]
      properties:
        uri: {type: string, description: "An absolute path, or an s3, gs, oss or azure URI."}
        glob: {type: boolean, description: "Whether `uri` is a pattern; unless given, whether it holds `*` or `?`."}
        include: *texts
        exclude: *texts
        name: {type: string, description: The folder that its runs show under.}
    SourceStatus:
      type: object
      additionalProperties: false
      required: [name, uri, state, message, files, bytes, superseded, skipped, requests, lastSync, staleSince]
      properties:
        name: *text
        uri: *text
        glob: *flag
        include: *texts
        exclude: *texts
        state: {enum: [syncing, ok, empty, error]}
        message: {type: string, description: The cause of `empty` or `error`; the progress of `syncing`.}
        files: *integer
        bytes: *integer
        superseded: {type: integer, description: "Records that later ones have replaced, as after a resume."}
        skipped: {type: integer, description: Records that could not be decoded.}
        requests: {type: integer, description: Made to object stores for all the agent's boards on this source.}
        lastSync: *optionalTime
        staleSince: *optionalTime
    BoardConfig:
      description: See "A board's config" in reference/configuration.md.
      type: object
      additionalProperties: false
      properties:
        description: *text
        idle_timeout: {type: [string, number]}
        max_runtime: {type: [string, number]}
        tensorboard_args: *texts
        environment:
          type: object
          additionalProperties: false
          properties:
            image: {oneOf: [*text, {type: object, properties: {cpu: *text, cuda: *text, rocm: *text}}]}
            force_pull_image: *flag
            registry_auth:
              description: A login for the image's registry. Replies never show its secrets.
              type: object
              properties: {serveraddress: *text, username: *text, password: *text, identitytoken: *text}
            environment_variables: {oneOf: [*texts, {type: object, properties: {cpu: *texts, cuda: *texts, rocm: *texts}}]}
        bind_mounts:
          type: array
          items:
            type: object
            required: [host_path, container_path]
            properties: {host_path: *text, container_path: *text, read_only: *flag}
        resources:
          type: object
          additionalProperties: false
          properties:
            resource_pool: *text
            agent: *text
            priority: {type: integer, minimum: 1, maximum: 99}
            memory: {type: [string, integer]}
            slots: {type: integer, description: Always 0 in effect.}
    Board:
      type: object
      additionalProperties: false
      required: [id, name, description, state, startTime, username, jobId, resourcePool, workspaceId, serviceAddress,
                 url, agentId, lastActivity, exitStatus, exitReason]
      properties:
        id: {type: string, format: uuid}
        name: *text
        description: *text
        keeps: {enum: [upload, snapshot, null], description: What tbhub keeps for this board.}
        hasOwnDescription: {type: boolean, description: False if the description is made from the sources.}
        state: &state {enum: [STATE_QUEUED, STATE_PULLING, STATE_STARTING, STATE_RUNNING, STATE_TERMINATING, STATE_TERMINATED]}
        startTime: *time
        endTime: *optionalTime
        username: *text
        userId: *integer
        jobId: *text
        resourcePool: *text
        workspaceId: *integer
        workspaceName: *text
        role: *role
        serviceAddress: *text
        url: *text
        sources: {type: array, items: *source}
        experimentIds: *integers
        trialIds: *integers
        agentId: {type: string, description: Of the latest allocation; empty while queued.}
        lastActivity: *time
        sleepTime: {type: [string, "null"], format: date-time, description: When it will sleep unless it is used.}
        priority: *integer
        waitReason: {type: string, description: Why it is queued.}
        staleSince: {type: [string, "null"], format: date-time, description: Since when its charts have not kept up with a source.}
        staleReason: {type: string, description: Why they have not.}
        asleep: {type: boolean, description: A request to its URL will start it.}
        exitStatus: {type: string, description: Determined's one-line form; empty until it has terminated.}
        exitReason: {enum: ["", idle, killed, failed, out_of_memory, expired]}
        exitMessage: {type: string, description: The cause; after a failure also the last log lines.}
    Experiment:
      type: object
      additionalProperties: false
      required: [id, name, username, state, startTime, numTrials, config]
      properties:
        id: *integer
        name: *text
        description: *text
        labels: *texts
        externalExperimentId: *text
        username: *text
        userId: *integer
        state: *trialState
        startTime: *time
        endTime: *optionalTime
        progress: {type: number}
        numTrials: *integer
        tensorboardUrl: {type: string, description: A link that starts or wakes its one board.}
        storageRoot: {type: string, description: The path or URI that its checkpoint_storage comes to.}
        archived: *flag
        unmanaged: *flag
        jobId: *text
        resourcePool: *text
        projectId: *integer
        projectOwnerId: *integer
        workspaceId: *integer
        workspaceName: *text
        role: *role
        searcherType: *text
        config: *object
        originalConfig: *text
    TrialRequest:
      type: object
      required: [experimentId]
      properties:
        experimentId: *integer
        name: *text
        labels: *texts
        hparams: *object
        state: *trialState
        logs: {type: string, description: A folder of event files outside the experiment's storage.}
    Trial:
      type: object
      additionalProperties: false
      required: [id, experimentId, taskId, state, startTime, hparams]
      properties:
        id: *integer
        experimentId: *integer
        taskId: *text
        name: *text
        labels: *texts
        externalTrialId: *text
        jobId: {type: string, description: Empty unless it stands for a job.}
        state: *trialState
        startTime: *time
        endTime: *optionalTime
        hparams: *object
        restarts: *integer
        totalBatchesProcessed: *integer
        logs: {type: string, description: Where its event files are read from.}
        curve: {type: array, items: {type: array}, description: Up to 40 pairs of a step and a value.}
        lastWrite: *optionalTime
        nonFinite: &nonFinite
          type: [object, "null"]
          description: The point that best shows where a run went wrong.
          additionalProperties: false
          properties: {metric: *text, step: *integer, value: {enum: [NaN, Infinity, -Infinity]}}
        latestMetrics:
          type: object
          description: Those that it reported, and those in its event files.
          additionalProperties:
            type: object
            properties: {step: *integer, value: {oneOf: [{type: number}, {enum: [NaN, Infinity, -Infinity]}]}}
    Run:
      type: object
      additionalProperties: false
      required: [name, hparams, flags, metrics, lastStep, lastWrite]
      properties:
        name: *text
        hparams: *object
        flags: {type: array, items: {enum: [nan, superseded]}}
        nonFinite: *nonFinite
        lastStep: &optionalStep {type: [integer, "null"]}
        lastWrite: *time
        metrics:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [last, lastStep, min, minStep, max, maxStep, count]
            properties:
              last: {oneOf: [{type: number}, {enum: [NaN, Infinity, -Infinity]}]}
              lastStep: *integer
              min: &extreme {type: [number, "null"], description: Of the finite values.}
              minStep: *optionalStep
              max: *extreme
              maxStep: *optionalStep
              nonFiniteStep: *integer
              count: *integer
    RunColumn:
      type: object
      additionalProperties: false
      required: [key, kind]
      properties:
        key: {type: string, description: "What `sort` and `column` take."}
        kind: {enum: [run, hparam, metric]}
        name: *text
        statistic: *text
        higherIsBetter: *flag
    Allocation:
      type: object
      additionalProperties: false
      required: [taskId, allocationId, state, slots, isReady]
      properties:
        taskId: *text
        allocationId: *text
        state: *state
        slots: *integer
        isReady: *flag
        agentId: *text
        memoryLimit: *integer
        startTime: *time
        readyTime: *optionalTime
        endTime: *optionalTime
        exitReason: {enum: ["", idle, killed, failed, out_of_memory, agent_lost, moved, restarted, expired, completed]}
        exitMessage: *text
    Agent:
      type: object
      additionalProperties: false
      required: [id, slotStats, connected]
      properties:
        id: *text
        version: *text
        registeredTime: *time
        enabled: *flag
        draining: *flag
        resourcePools: *texts
        addresses: *texts
        slots: {type: object}
        slotStats: {type: object}
        containers:
          description: Those of boards that the caller may see.
          type: object
          additionalProperties:
            type: object
            properties: {id: *text, state: {enum: [STATE_PULLING, STATE_STARTING, STATE_RUNNING]}}
        connected: *flag
        awaitsUpgrade: {type: boolean, description: "It keeps dialling with another protocol version, and is refused."}
        runtime: {enum: [docker, sandbox, process, kubernetes]}
        gatewayPort: {type: integer, description: "0 on Kubernetes, where each board has its own."}
        gatewayTls: *flag
        clockOffset: {type: number, description: "How many seconds its clock was ahead of the master's when it connected."}
        boards: *integer
        maxBoards: *integer
        memory: *integer
        reservedMemory: *integer
        jobs:
          type: object
          additionalProperties: false
          properties:
            ranks: *integer
            cpus: {type: number}
            reservedCpus: {type: number}
            gpus: *integer
            reservedGpus: *integer
            adminsOnly: {type: boolean, description: It cannot confine jobs.}
        sharedRoots: *texts
        localRoots: *texts
    Workspace:
      type: object
      additionalProperties: false
      required: [id, name]
      properties:
        id: *integer
        name: *text
        role: *role
        quota: *quota
        archived: *flag
        immutable: *flag
        pinned: *flag
        username: *text
        userId: *integer
        numProjects: *integer
        numExperiments: *integer
        state: *text
        errorMessage: *text
    JobRequest:
      description: See user/jobs.md. It needs an experiment, and a command or a module.
      type: object
      additionalProperties: false
      properties:
        experiment: {type: string, description: "The name of one that the caller may edit, or of a new one."}
        experimentId: *integer
        workspace: *text
        workspaceId: *integer
        name: *text
        labels: *texts
        params: *object
        command: {type: array, items: *text, description: "The program and its arguments; with `module`, only arguments."}
        module: *text
        packages: *texts
        image: *text
        environment: {type: array, items: *text, description: NAME=value pairs.}
        workDir: *text
        mounts: {type: array, items: *text, description: Folders that it may read.}
        output: *text
        logs: *text
        serviceAccount: *text
        replicas: {type: integer, minimum: 1, maximum: 256}
        cpus: {type: number}
        memory: {type: [string, integer]}
        gpus: *integer
        timeout: {type: [string, number]}
        resourcePool: *text
        agent: *text
        priority: {type: integer, minimum: 1, maximum: 99}
    Job:
      type: object
      additionalProperties: false
      required: [id, name, state, username, experimentId, trialId, tensorboardUrl, ranks, submitTime, exitCode, exitReason]
      properties:
        id: {type: string, format: uuid}
        name: *text
        state: {enum: [STATE_QUEUED, STATE_STARTING, STATE_RUNNING, STATE_STOPPING, STATE_SUCCEEDED, STATE_FAILED, STATE_CANCELLED]}
        username: *text
        userId: *integer
        workspaceId: *integer
        workspaceName: *text
        role: *role
        experimentId: *integer
        experimentName: *text
        trialId: *integer
        tensorboardUrl: *text
        params: *object
        command: *texts
        image: *text
        environment: {type: array, items: *text, description: With the values of secrets hidden.}
        workDir: *text
        mounts: *texts
        output: *text
        logs: {type: string, description: Where its event files are.}
        serviceAccount: *text
        resourcePool: *text
        priority: *integer
        timeout: {type: integer, description: In seconds; 0 is none.}
        ranks:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              rank: *integer
              state: *state
              agentId: *text
              cpus: {type: number}
              memory: *integer
              gpus: *integer
              gpuIds: *texts
              exitReason: &jobEnd {enum: ["", completed, killed, failed, out_of_memory, agent_lost, expired]}
        monitored: {type: boolean}
        nonFinite: *nonFinite
        submitTime: *time
        startTime: *optionalTime
        endTime: *optionalTime
        waitReason: *text
        exitCode: {type: [integer, "null"], description: Of the command that decided its end.}
        exitReason: *jobEnd
        exitMessage: {type: string, description: The cause; after a failure also the last log lines.}
    Capture:
      type: object
      additionalProperties: false
      required: [id, jobId, state, endTime, ranks]
      properties:
        id: {type: integer, description: "From 1, within its job."}
        jobId: *text
        state: {enum: [STATE_RUNNING, STATE_SUCCEEDED, STATE_PARTIAL, STATE_FAILED]}
        username: *text
        steps: {type: [integer, "null"]}
        duration: {type: [number, "null"], description: In seconds.}
        startStep: {type: [integer, "null"]}
        shapes: {type: boolean}
        stacks: {type: boolean}
        folder: {type: string, description: Where its traces are stored.}
        startTime: *time
        deadline: *time
        endTime: *optionalTime
        ranks:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              rank: *integer
              state: {enum: [STATE_WAITING, STATE_TRACING, STATE_SUCCEEDED, STATE_FAILED]}
              message: *text
              traces:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  properties: {name: *text, bytes: *integer, path: {type: string, description: Under `/api/v1`.}}
    Monitor:
      type: object
      additionalProperties: false
      required: [enabled, ranks, slowest]
      properties:
        enabled: {type: boolean}
        ranks:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              rank: *integer
              step: {type: [integer, "null"]}
              stepSeconds: {type: [number, "null"]}
              cpus: {type: number}
              memory: *integer
              readRate: &rate {type: number, description: In bytes a second.}
              writeRate: *rate
              receiveRate: *rate
              sendRate: *rate
        slowest:
          type: [object, "null"]
          properties:
            rank: *integer
            ratio: {type: number, description: Its step time over the median of the others'.}
    VertexOperation:
      type: object
      required: [name, done, response]
      properties: {name: *text, done: {const: true}, response: *object}
    VertexTensorboard:
      type: object
      properties:
        name: *text
        displayName: *text
        description: *text
        labels: &labelMap {type: object, additionalProperties: *text}
        isDefault: *flag
        runCount: *integer
        createTime: *time
        updateTime: *time
    VertexExperiment:
      type: object
      properties: {name: *text, displayName: *text, description: *text, labels: *labelMap, source: *text, createTime: *time, updateTime: *time}
    VertexCustomJob:
      description: See user/vertex.md for the fields of its spec.
      type: object
      properties:
        name: *text
        displayName: *text
        labels: *labelMap
        jobSpec: *object
        state: *text
        error: &googleStatus {type: object, properties: {code: *integer, message: *text}}
        createTime: *time
        startTime: *time
        endTime: *time
        updateTime: *time
    VertexTrainingPipeline:
      type: object
      properties:
        name: *text
        displayName: *text
        labels: *labelMap
        trainingTaskDefinition: *text
        trainingTaskInputs: *object
        trainingTaskMetadata: {type: object, properties: {backingCustomJob: *text}}
        state: *text
        error: *googleStatus
        createTime: *time
        startTime: *time
        endTime: *time
        updateTime: *time
