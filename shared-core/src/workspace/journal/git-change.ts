/** One thing that a step did to a git repository. It is stored in the log as it is, so it must be plain JSON. */
export interface GitChange {
  /** Unique in its turn. */
  id: string;
  /** The repository's top folder. The log keeps this field, and no other, right when the workspace is renamed. */
  path: string;
}
