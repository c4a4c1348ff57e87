declare namespace App {
  interface PageState {
    /** The file that is open over its folder, and its place in the shown order. */
    file?: { path: string; index: number };
  }
}
